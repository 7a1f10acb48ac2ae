package backup

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Ref names an object.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String is such as "Deployment.apps shop/web".
func (r Ref) String() string { return r.groupKind().String() + " " + path.Join(r.Namespace, r.Name) }

func (r Ref) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// is tells whether the object has one of the kinds, each given as Kind.group.
func (r Ref) is(kinds ...string) bool { return slices.Contains(kinds, r.groupKind().String()) }

func refOf(object *unstructured.Unstructured) Ref {
	return Ref{
		Group:     object.GroupVersionKind().Group,
		Kind:      object.GetKind(),
		Namespace: object.GetNamespace(),
		Name:      object.GetName(),
	}
}

// Action is what became of an object.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
	// Skipped objects are left as they are, for the reason in the notes.
	Skipped   Action = "skipped"
	Suspended Action = "suspended"
	// Stashed objects are held in a ConfigMap.
	Stashed   Action = "stashed"
	Activated Action = "activated"
	// Verified objects came back from a restore as they were saved.
	Verified Action = "verified"
	Failed   Action = "failed"
)

// Outcome is what became of one object.
type Outcome struct {
	Ref
	Action Action   `json:"action"`
	Notes  []string `json:"notes,omitempty"`
	// Differs is true if the object exists, differs from the saved one, and was left as it is.
	Differs bool `json:"differs,omitempty"`
	// Error is why the object failed.
	Error string `json:"error,omitempty"`
}

func (o *Outcome) note(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
}

// tolerate makes a note of [errManagersLost], and returns any other error.
func (o *Outcome) tolerate(err error) error {
	if !errors.Is(err, errManagersLost) {
		return err
	}
	o.note("%v", err)
	return nil
}

// fail records an error, if there is one. It returns those that every other object would meet too.
func (o *Outcome) fail(err error) error {
	if err == nil {
		return nil
	}
	o.Action, o.Error = Failed, err.Error()
	if isObjectFault(err) {
		return nil
	}
	return err
}

// isObjectFault tells whether an error concerns one object, and not the connection or the credentials.
func isObjectFault(err error) bool {
	_, ours := errors.AsType[objectError](err)
	_, refused := errors.AsType[*apierrors.StatusError](err)
	return ours || refused && !apierrors.IsUnauthorized(err)
}

// objectError is a fault of one object, which does not stop the work on others.
type objectError string

func (e objectError) Error() string { return string(e) }

func objectErrorf(format string, args ...any) error { return objectError(fmt.Sprintf(format, args...)) }

// notRestored is in the error of each object that fails only because another has.
const notRestored = "was not restored"

// failures returns an error that counts the failed objects, and names the first that failed by itself.
func failures(outcomes []Outcome) error {
	failed := slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool { return o.Action != Failed })
	if len(failed) == 0 {
		return nil
	}
	first := failed[max(0, slices.IndexFunc(failed, func(o Outcome) bool { return !strings.Contains(o.Error, notRestored) }))]
	return fmt.Errorf("%d of %d objects failed; the first is %s: %s", len(failed), len(outcomes), first.Ref, first.Error)
}

// Progress tells how far the work has come.
type Progress struct {
	// Step is "reading", "restoring", "waiting for a webhook" or "comparing".
	Step string
	// Done counts objects. Total is 0 while it is not known.
	Done, Total int
}

// concurrently makes a few calls at a time, and starts none after an error.
func concurrently(ctx context.Context, count int, call func(ctx context.Context, i int) error) error {
	const workers = 16
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := 0; i < count && running.Err() == nil; i++ {
		group.Go(func() error { return call(ctx, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
