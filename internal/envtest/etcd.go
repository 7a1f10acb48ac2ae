package envtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
)

// dataDirPath is where the stand-in for etcd tells the folder that it was given.
const dataDirPath = "/coracle/data-dir"

// runEtcd stores nothing. It only points the API server at etcd's data folder, so that objects last as long as that does.
func runEtcd(ctx context.Context, args []string, log io.Writer) error {
	flags := pflag.NewFlagSet(etcd, pflag.ContinueOnError)
	dataDir := flags.String("data-dir", "default.etcd", "the folder for the objects")
	urls := flags.StringSlice("listen-client-urls",
		[]string{"http://127.0.0.1:2379"}, "where the API server asks for that folder")
	flags.String("advertise-client-urls", "", "has no effect")
	flags.String("listen-peer-urls", "", "has no effect")
	flags.Bool("unsafe-no-fsync", false, "has no effect")
	if _, proceed, err := parse(flags, args, log); !proceed {
		return err
	}
	dir, err := filepath.Abs(*dataDir)
	if err != nil {
		return err
	}
	if len(*urls) == 0 {
		return errors.New("--listen-client-urls is empty")
	}
	address, err := url.Parse((*urls)[0])
	if err != nil || address.Scheme != "http" {
		return fmt.Errorf("--listen-client-urls must start with an http:// URL, not %q", (*urls)[0])
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.Host)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	for path, answer := range map[string]string{"/health": `{"health":"true","reason":""}`, dataDirPath: dir} {
		routes.HandleFunc("GET "+path, func(out http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(out, answer)
		})
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return server.Serve(listener) })
	<-ctx.Done()
	if err := errors.Join(server.Close(), running.Wait()); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// askDataDir returns the folder of the etcd at a URL.
func askDataDir(ctx context.Context, etcdURL string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, etcdURL+dataDirPath, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("cannot reach the etcd at %s: %w", etcdURL, err)
	}
	defer func() { _ = response.Body.Close() }()
	dir, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf(
			"the etcd at %s is not Coracle's; take both programs from the folder that \"coracle envtest\" prints",
			etcdURL)
	}
	return string(dir), err
}
