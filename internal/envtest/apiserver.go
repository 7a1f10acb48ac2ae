package envtest

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/hangup"
)

func runAPIServer(ctx context.Context, args []string, log io.Writer) error {
	flags, err := readAPIServerFlags(args, log)
	if err != nil || flags == nil {
		return err
	}
	if flags.etcdURLs == "" {
		return errors.New("--etcd-servers is missing")
	}
	etcdURL, _, _ := strings.Cut(flags.etcdURLs, ",")
	dir, err := askDataDir(ctx, strings.TrimSuffix(etcdURL, "/"))
	if err != nil {
		return err
	}
	flags.config.DataDir, flags.config.Listen = filepath.Join(dir, "coracle"), flags.address()
	server, err := coracle.Start(ctx, flags.config)
	if err != nil {
		return err
	}
	hangup.Handle(ctx, server.Reload)
	return server.Close()
}

// Configure returns the settings that kube-apiserver's flags stand for, other than where to listen and to store.
func Configure(args []string, log io.Writer) (coracle.Config, error) {
	flags, err := readAPIServerFlags(args, log)
	if err != nil || flags == nil {
		return coracle.Config{}, err
	}
	return flags.config, nil
}
