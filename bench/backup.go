package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/testbed"
)

// growthInBackups runs backup and restore with some objects, and with ten times as many.
func growthInBackups(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	few, err := backUpAndRestore(ctx, s, start, dir, s.objects)
	if err != nil {
		return nil, err
	}
	many, err := backUpAndRestore(ctx, s, start, dir, 10*s.objects)
	if err != nil {
		return nil, err
	}
	var figures []figure
	for i := range few {
		growth := times(few[i].name+", growth", many[i], few[i])
		few[i].name += fmt.Sprintf(", %d objects", s.objects)
		many[i].name += fmt.Sprintf(", %d objects", 10*s.objects)
		figures = append(figures, few[i], many[i], growth)
	}
	return figures, nil
}

func backUpAndRestore(ctx context.Context, s settings, start contender, dir string, count int) (figures []figure, err error) {
	archive := filepath.Join(dir, "widgets.tar.gz")
	err = withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
		if err := c.do(ctx, "POST", crdsPath, widgetsCRD); err != nil {
			return err
		}
		if _, err := timed(ctx, s.clients, count, func(ctx context.Context, i int) error {
			return c.do(ctx, "POST", widgetsPath, widget(fmt.Sprint("w", i)))
		}); err != nil {
			return err
		}
		if _, err := timeCommands(ctx, server, [][]string{{s.binary, "register", "--once"}}); err != nil {
			return err
		}
		figures, err = watchCommand(ctx, server, s.binary, "backup", archive)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = withServer(ctx, start, dir, func(server *testbed.Server, _ client, _ time.Time) error {
		restoring, err := watchCommand(ctx, server, s.binary, "restore", archive)
		figures = append(figures, restoring...)
		if err != nil {
			return err
		}
		factory, err := crd.NewFactory(server.Config)
		if err != nil {
			return err
		}
		restored, err := factory.Count(ctx, "widgets.bench.coracle.dev")
		if err == nil && restored != count {
			err = fmt.Errorf("%d of %d objects were restored", restored, count)
		}
		return err
	})
	return figures, err
}

// watchCommand returns a command's time and the most memory that it was seen to use. A terminal shows its progress.
func watchCommand(ctx context.Context, server *testbed.Server, binary, verb, archive string) ([]figure, error) {
	command := exec.CommandContext(ctx, binary, verb, archive, "--kubeconfig", server.Kubeconfig)
	command.Stderr = os.Stderr
	began := time.Now()
	if err := command.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	var took time.Duration
	go func() {
		err := command.Wait()
		took = time.Since(began)
		ended <- err
	}()
	// The system's own peak would not do, as a child starts with its parent's.
	process, peak := &testbed.Server{Processes: []*testbed.Process{{Cmd: command}}}, figure{name: "Peak memory of coracle " + verb, unit: " MB"}
	for {
		select {
		case err := <-ended:
			return []figure{duration("coracle "+verb, took), peak}, err
		case <-time.After(100 * time.Millisecond):
			now, _ := memory(ctx, "", process) // it may just have ended
			peak.value = max(peak.value, now.value)
		}
	}
}
