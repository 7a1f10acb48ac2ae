package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/testbed"
)

// testServers times a further server in a process that has had one: from the call
// that starts it with one CRD until a client has listed that kind.
func testServers(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error) {
	log.SetLogger(logr.Discard())
	crd := filepath.Join(dir, "widgets.json")
	if err := os.WriteFile(crd, []byte(widgetsCRD), 0o600); err != nil {
		return nil, nil, err
	}
	ours, ourErr := timeTestServers(ctx, 10*s.starts, func(use func(*rest.Config) error) error {
		return testbed.AsTest(func(t testing.TB) {
			if err := use(coracletest.Start(t, coracletest.WithManifests(crd)).RESTConfig()); err != nil {
				t.Fatal(err)
			}
		})
	})
	theirs, err = timeTestServers(ctx, s.starts, func(use func(*rest.Config) error) error {
		environment := &envtest.Environment{BinaryAssetsDirectory: s.reference, CRDDirectoryPaths: []string{crd}, UseExistingCluster: new(false)}
		config, err := environment.Start()
		if err == nil {
			err = use(config)
		}
		return errors.Join(err, environment.Stop())
	})
	return ours, theirs, errors.Join(ourErr, err)
}

func timeTestServers(ctx context.Context, count int, with func(use func(*rest.Config) error) error) ([]figure, error) {
	var runs [][]figure
	for range 1 + count {
		began := time.Now()
		err := with(func(config *rest.Config) error {
			c, err := newClient(config)
			if err == nil {
				err = c.untilServed(ctx, "GET", widgetsPath, "")
			}
			runs = append(runs, []figure{duration("A further test server with one CRD: coracletest, envtest", time.Since(began))})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return medians(runs[1:]), nil
}
