// Command bench runs Coracle and kube-apiserver in turn, as separate processes, and prints how they compare.
//
//	go run ./bench -reference DIR [-corpus DIR] [-only REGEXP]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

type settings struct {
	reference, corpus string
	only              *regexp.Regexp
	chart             string
	starts, objects   int
	clients, crds     int
	steady            time.Duration
	reach, nodes      int
	// released, if set, is the command of the last release, which takes the place of kube-apiserver.
	released string
	// binary is the coracle command.
	binary string
	// alone leaves out kube-apiserver.
	alone bool
	// profiles, if set, is the folder that gets a profile of the server for each row.
	profiles string
}

func main() {
	s := settings{only: regexp.MustCompile(`^[a-z]+$`)}
	flag.StringVar(&s.reference, "reference", os.Getenv("CORACLE_REFERENCE"), "the `folder` with kube-apiserver and etcd")
	flag.StringVar(&s.corpus, "corpus", os.Getenv("CORACLE_CORPUS"), "a `folder` with published CRDs in */crds; without it, those workloads are left out")
	flag.StringVar(&s.chart, "chart", "", "draw the ratios into this SVG `file`")
	flag.IntVar(&s.starts, "starts", 5, "cold starts to take the median of")
	flag.IntVar(&s.objects, "objects", 10_000, "objects to create")
	flag.IntVar(&s.clients, "clients", 32, "concurrent clients")
	flag.IntVar(&s.crds, "crds", 300, "CRDs to install")
	flag.IntVar(&s.nodes, "nodes", 1000, "Nodes for the workload cluster, which gives each ten Pods")
	flag.DurationVar(&s.steady, "steady", 10*time.Minute, "how long growth-steady goes on")
	flag.IntVar(&s.reach, "reach", 2_000_000, "objects for reach-sqlite; reach-postgres has a quarter as many, and reach-namespace a tenth")
	flag.StringVar(&s.released, "released", "", "compare with this coracle `binary` of an earlier release, where a workload runs on kube-apiserver")
	flag.StringVar(&s.binary, "binary", "", "measure this coracle `binary`, and build none")
	flag.BoolVar(&s.alone, "alone", false, "measure only Coracle, where a workload runs on two servers in turn")
	flag.StringVar(&s.profiles, "profile", "", "record a profile of the server for each row into this `folder`, with Linux's perf")
	flag.Func("only", "run the workloads whose names match this `regexp`, in place of those with no hyphen", func(text string) (err error) {
		s.only, err = regexp.Compile(text)
		return err
	})
	bare := flag.String("serve-bare", "", "be the bare server of the workload floor, with its file in this `folder`")
	flag.Parse()
	// The client shares the cores with the server, so it collects its garbage seldom.
	debug.SetGCPercent(400)
	var err error
	if *bare != "" {
		err = serveBare(*bare)
	} else {
		err = run(s)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// contender starts one of the two servers, with fsync on, in a folder.
type contender func(ctx context.Context, dir string) (*testbed.Server, error)

// workload measures one server.
type workload func(ctx context.Context, s settings, start contender, dir string) ([]figure, error)

// comparison measures two ways to do one job, or only ours.
type comparison func(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error)

func (s settings) coracle(flags ...string) contender {
	return func(ctx context.Context, dir string) (*testbed.Server, error) {
		return testbed.StartCoracle(ctx, s.binary, dir, flags...)
	}
}

// rival is what Coracle is compared with.
func (s settings) rival() contender {
	if s.released == "" {
		return testbed.Reference{Binaries: s.reference}.Start
	}
	s.binary = s.released
	return s.coracle()
}

// alone runs a workload on Coracle.
func alone(measure workload) comparison {
	return func(ctx context.Context, s settings, dir string) (ours, _ []figure, err error) {
		ours, err = measure(ctx, s, s.coracle(), dir)
		return ours, nil, err
	}
}

// inTurn runs a workload on Coracle, and then on kube-apiserver.
func inTurn(measure workload) comparison {
	return func(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error) {
		if ours, err = measure(ctx, s, s.coracle(), dir); err == nil && !s.alone {
			s.profiles = ""
			theirs, err = measure(ctx, s, s.rival(), dir)
		}
		return ours, theirs, err
	}
}

type named struct {
	name string
	run  comparison
}

func comparisons() []named {
	return []named{
		{"start", inTurn(coldStart)}, {"testserver", testServers}, {"objects", inTurn(objects)}, {"apply", inTurn(applies)},
		{"floor", alone(floor)},
		{"watch", inTurn(fanOut)}, {"pods", inTurn(pods)}, {"podwatch", inTurn(podWatches)},
		{"crds", inTurn(manyCRDs)}, {"postgres", onPostgres}, {"toolkit-factory", factoryInstall},
		{"deployment", onClusters(firstDeployment)}, {"cluster", onClusters(largeCluster)},
		{"history-cost", alone(historyCost)}, {"history-read", alone(historyRead)}, {"history-undo", alone(undoOfACRD)},
		{"query-growth", alone(queryGrowth)}, {"query-reference", queryAgainstList},
		{"encryption-cost", alone(encryptionCost)},
		{"reach-sqlite", reachOnSQLite}, {"reach-postgres", reachOnPostgres}, {"reach-namespace", alone(reachOfANamespace)},
		{"growth-crds", alone(growthInCRDs)}, {"growth-objects", alone(growthInObjects)},
		{"growth-watchers", alone(growthInWatchers)}, {"growth-steady", alone(steadyUpdates)}, {"growth-backup", alone(growthInBackups)},
		{"growth-costs", alone(growthInCosts)},
		{"shake-example", shakeExample},
		{"audit-cost", alone(auditCost)}, {"trace-cost", alone(traceCost)},
	}
}

// install copies a program in small writes. Linux then maps as much of it as of a file that it has read from
// the disk. Of one that was written by the linker, or in one piece, it maps 6 to 20 MB more, which counts as resident.
func install(program, path string) (string, error) {
	content, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return "", err
	}
	for piece := range slices.Chunk(content, 32<<10) {
		if _, err := file.Write(piece); err != nil {
			return "", errors.Join(err, file.Close())
		}
	}
	return path, file.Close()
}

func run(s settings) (err error) {
	if s.reference == "" {
		return errors.New("name the folder of kube-apiserver and etcd with -reference")
	}
	if !slices.ContainsFunc(comparisons(), func(c named) bool { return s.only.MatchString(c.name) }) {
		return fmt.Errorf("no workload's name matches %q", s.only)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root, err := os.MkdirTemp("", "coracle-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	if s.binary == "" {
		if s.binary, err = testbed.Build(ctx, root); err != nil {
			return err
		}
	}
	if s.binary, err = install(s.binary, filepath.Join(root, "installed")); err != nil {
		return err
	}
	if s.released != "" {
		if s.released, err = install(s.released, filepath.Join(root, "released")); err != nil {
			return err
		}
	}
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	if runtime.GOOS != "linux" {
		fmt.Print("Processor time is measured only on Linux.\n\n")
	}
	printHeader()
	var bars []bar
	var leftOut []string
	for _, c := range comparisons() {
		if !s.only.MatchString(c.name) {
			continue
		}
		dir, err := os.MkdirTemp(root, c.name)
		if err != nil {
			return err
		}
		ours, theirs, err := c.run(ctx, s, dir)
		if errors.Is(err, errNoCorpus) {
			leftOut, err = append(leftOut, c.name), nil
		}
		if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		bars = append(bars, printRows(ours, theirs)...)
	}
	if len(leftOut) > 0 {
		fmt.Printf("\nLeft out for lack of -corpus: %s.\n", strings.Join(leftOut, ", "))
	}
	if s.chart == "" {
		return nil
	}
	return os.WriteFile(s.chart, drawChart(bars), 0o644)
}
