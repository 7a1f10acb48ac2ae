package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// AsTest runs a test function outside a test, for examples and benchmarks. It returns the test's failures.
// The function can use only the methods that coracletest does.
func AsTest(test func(t testing.TB)) error {
	t := &standIn{}
	var running sync.WaitGroup
	running.Go(func() {
		defer func() {
			for _, cleanup := range slices.Backward(t.cleanups) {
				cleanup()
			}
		}()
		test(t)
	})
	running.Wait()
	return t.failures
}

type standIn struct {
	testing.TB
	cleanups []func()
	failures error
}

func (*standIn) Helper()                  {}
func (*standIn) Context() context.Context { return context.Background() }
func (*standIn) Output() io.Writer        { return os.Stderr }
func (t *standIn) Failed() bool           { return t.failures != nil }
func (t *standIn) Cleanup(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }
func (t *standIn) Fatal(args ...any)      { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t *standIn) Errorf(format string, args ...any) {
	t.failures = errors.Join(t.failures, fmt.Errorf(format, args...))
}

func (t *standIn) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}
