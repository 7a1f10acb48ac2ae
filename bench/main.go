// Command bench runs Coracle and the reference in turn, as separate processes, and prints how they compare.
//
//	go run ./bench -reference DIR [-corpus DIR]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"syscall"

	"github.com/coracle/coracle/internal/testbed"
)

type settings struct {
	reference, corpus string
	only              *regexp.Regexp
	starts, objects   int
	clients, crds     int
}

func main() {
	var s settings
	flag.StringVar(&s.reference, "reference", os.Getenv("CORACLE_REFERENCE"), "the `folder` with kube-apiserver and etcd")
	flag.StringVar(&s.corpus, "corpus", os.Getenv("CORACLE_CORPUS"), "a `folder` with published CRDs in */crds; without it, that workload is left out")
	flag.IntVar(&s.starts, "starts", 5, "cold starts to take the median of")
	flag.IntVar(&s.objects, "objects", 5000, "objects to create")
	flag.IntVar(&s.clients, "clients", 16, "concurrent clients")
	flag.IntVar(&s.crds, "crds", 300, "CRDs to install")
	flag.Func("only", "run only the workloads that match this `regexp`", func(text string) (err error) {
		s.only, err = regexp.Compile(text)
		return err
	})
	flag.Parse()
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// contender starts one of the two servers, with fsync on, in a folder.
type contender func(ctx context.Context, dir string) (*testbed.Server, error)

// workload measures one server.
type workload func(ctx context.Context, s settings, start contender, dir string) ([]figure, error)

// comparison measures two ways to do one job.
type comparison func(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error)

func run(s settings) (err error) {
	if s.reference == "" {
		return errors.New("name the folder of kube-apiserver and etcd with -reference")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root, err := os.MkdirTemp("", "coracle-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	binary, err := testbed.Build(ctx, root)
	if err != nil {
		return err
	}
	contenders := []contender{
		func(ctx context.Context, dir string) (*testbed.Server, error) {
			return testbed.StartCoracle(ctx, binary, dir)
		},
		testbed.Reference{Binaries: s.reference}.Start,
	}
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	printHeader()
	for _, w := range []struct {
		name string
		run  workload
	}{{"start", coldStart}, {"objects", objects}, {"crds", manyCRDs}} {
		if s.only != nil && !s.only.MatchString(w.name) {
			continue
		}
		var results [2][]figure
		for i, start := range contenders {
			dir, err := os.MkdirTemp(root, w.name)
			if err != nil {
				return err
			}
			if results[i], err = w.run(ctx, s, start, dir); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
		printRows(results[0], results[1])
	}
	// These two sides are not both processes.
	for _, c := range []struct {
		name string
		run  comparison
	}{{"testserver", testServers}, {"factory", factoryInstall}} {
		if s.only != nil && !s.only.MatchString(c.name) {
			continue
		}
		ours, theirs, err := c.run(ctx, s, root)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		printRows(ours, theirs)
	}
	return nil
}
