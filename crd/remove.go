package crd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/toolkit/follow"
)

// Count returns the number of objects of an installed definition, in all namespaces.
func (f *Factory) Count(ctx context.Context, name string) (int, error) {
	live, err := f.Get(ctx, name)
	if err != nil || !isEstablished(live) {
		return 0, err
	}
	objects, err := f.objects(live, servedVersion(live))
	if err != nil {
		return 0, err
	}
	first, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return 0, err
	}
	if rest := first.GetRemainingItemCount(); rest != nil {
		return len(first.Items) + int(*rest), nil
	}
	count := 0
	for _, err := range follow.Each(ctx, objects, metav1.ListOptions{}) {
		if err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

// Remove deletes a definition and all its objects, and waits until it is gone, from discovery too.
// If the time runs out, the error is a [BlockedError]. A definition that is not there is no error.
func (f *Factory) Remove(ctx context.Context, name string) error {
	live, err := f.Get(ctx, name)
	if err == nil {
		err = f.definitions.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(live.UID)))
	}
	switch {
	case live == nil && apierrors.IsNotFound(err):
		return nil
	case err != nil && !apierrors.IsNotFound(err):
		return err
	}
	if err := f.awaitGone(ctx, live); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	discovery := f.newDiscoveryView()
	if err := poll(ctx, func() (bool, error) {
		listed, err := discovery.find(ctx, live)
		if err != nil || len(listed) == 0 {
			return err == nil, err
		}
		// Someone may have installed it again.
		return f.Has(ctx, name)
	}); err != nil {
		return fmt.Errorf("is deleted, but still in discovery: %w", err)
	}
	return nil
}

func (f *Factory) awaitGone(ctx context.Context, live *Definition) error {
	waiting, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	err := follow.Until(waiting, f.definitions, live.Name, func(object metav1.Object) (bool, error) {
		current, exists := object.(*Definition)
		if !exists || current.UID != live.UID {
			return true, nil
		}
		live = current
		return false, nil
	})
	if !errors.Is(waiting.Err(), context.DeadlineExceeded) || err == nil {
		return err
	}
	// The deadline may be the caller's, who needs the cause all the same.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	blocked := &BlockedError{cause: err, Finalizers: slices.DeleteFunc(slices.Clone(live.Finalizers),
		func(finalizer string) bool { return finalizer == apiextensionsv1.CustomResourceCleanupFinalizer })}
	if blocked.Objects, err = f.remaining(ctx, live); err != nil {
		blocked.cause = fmt.Errorf("%w; list its objects: %w", blocked.cause, err)
	}
	return blocked
}

func (f *Factory) remaining(ctx context.Context, live *Definition) ([]Holdout, error) {
	objects, err := f.objects(live, servedVersion(live))
	if err != nil {
		return nil, err
	}
	var holdouts []Holdout
	for object, err := range follow.Each(ctx, objects, metav1.ListOptions{}) {
		if err != nil {
			return holdouts, err
		}
		holdouts = append(holdouts, Holdout{
			Namespace:  object.GetNamespace(),
			Name:       object.GetName(),
			Finalizers: object.GetFinalizers(),
		})
	}
	return holdouts, nil
}

// BlockedError tells what holds up the removal of a definition. The server goes on with it once that is out of the way.
type BlockedError struct {
	// Objects are those that are still there.
	Objects []Holdout
	// Finalizers are those of the CRD itself, other than the server's own.
	Finalizers []string
	cause      error
}

// Error names the finalizers and the first objects.
func (e *BlockedError) Error() string {
	text := fmt.Sprintf("is still being removed (%v)", e.cause)
	if len(e.Finalizers) > 0 {
		text += "\n  the CRD waits for " + printable.Text(strings.Join(e.Finalizers, ", "))
	}
	return text + firstLines(e.Objects)
}

// Unwrap returns the error of the wait, which is [context.DeadlineExceeded].
func (e *BlockedError) Unwrap() error { return e.cause }

// Holdout is an object that outlasts the deletion of its definition.
type Holdout struct {
	Namespace  string   `json:"namespace,omitempty"`
	Name       string   `json:"name"`
	Finalizers []string `json:"finalizers,omitempty"`
}

// String names the object and its finalizers.
func (h Holdout) String() string {
	state := "is not deleted yet"
	if len(h.Finalizers) > 0 {
		state = "waits for " + strings.Join(h.Finalizers, ", ")
	}
	return printable.Text(path.Join(h.Namespace, h.Name) + " " + state)
}
