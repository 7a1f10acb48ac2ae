package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/follow"
)

// await watches the objects that are not yet ready, or not yet gone, if the options ask for it.
func (a *applier) await(ctx context.Context, entries []*entry) {
	if !a.Wait || a.DryRun {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	// A server limits the concurrent HTTP/2 streams of a connection to a few hundred, and each watch takes one.
	const watches = 64
	var waiting errgroup.Group
	waiting.SetLimit(watches)
	for _, e := range entries {
		switch {
		case e.Err != nil || e.Action == Kept:
		case e.Action == Pruned:
			waiting.Go(func() error { e.Err = e.awaitGone(ctx); return nil })
		default:
			if ready, _, _ := readiness(e.Object); !ready {
				waiting.Go(func() error { e.Err = e.awaitReady(ctx); return nil })
			}
		}
	}
	_ = waiting.Wait() // each entry has its error
}

func readiness(object *unstructured.Unstructured) (ready bool, message string, err error) {
	result, err := status.Compute(object)
	if err != nil {
		return false, "", err
	}
	message = printable.Text(result.Message)
	if result.Status == status.FailedStatus {
		err = errors.New("has failed")
	}
	return result.Status == status.CurrentStatus, message, err
}

func (e *entry) awaitReady(ctx context.Context) error {
	_, message, _ := readiness(e.Object)
	err := follow.Until(ctx, e.resource, e.Object.GetName(), func(seen metav1.Object) (ready bool, err error) {
		object, exists := seen.(*unstructured.Unstructured)
		if !exists {
			return false, errors.New("was deleted")
		}
		e.Object = object
		ready, message, err = readiness(object)
		return ready, err
	})
	if err != nil {
		return fmt.Errorf("is not ready (%s): %w", message, err)
	}
	return nil
}

func (e *entry) awaitGone(ctx context.Context) error {
	finalizers := e.Object.GetFinalizers()
	err := follow.Until(ctx, e.resource, e.Object.GetName(), func(seen metav1.Object) (bool, error) {
		if seen == nil || seen.GetUID() != e.Object.GetUID() {
			return true, nil
		}
		finalizers = seen.GetFinalizers()
		return false, nil
	})
	// Its kind may have been pruned too.
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("is still there, with the finalizers %q: %w", finalizers, err)
	}
	return nil
}
