package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Object is a pointer to the struct of a built-in kind.
type Object interface {
	comparable
	kind.Object
}

type pointerTo[S any] interface {
	*S
	Object
}

// Writer writes the objects of one kind through the verbs, with admission and validation.
type Writer[T Object] struct {
	cluster *Cluster
	kind    *kind.Kind
	empty   func() T
	// manager owns the fields that are written. If it is empty, managedFields are left as they are.
	manager    string
	unadmitted bool
	// tabled is set for a kind that is held in memory.
	tabled bool
	// echoes is nil for most kinds.
	echoes *echoes[T]
}

func newWriter[S any, T pointerTo[S]](c *Cluster, resource string) Writer[T] {
	return Writer[T]{
		cluster: c, kind: c.Catalog.Builtin(resource), empty: func() T { return new(S) }, manager: "kube-controller-manager",
	}
}

// As returns a writer with another field manager. With an empty one, its writes leave managedFields as they are.
func (w Writer[T]) As(manager string) Writer[T] {
	w.manager = manager
	return w
}

// Unadmitted returns a writer whose writes skip admission.
func (w Writer[T]) Unadmitted() Writer[T] {
	w.unadmitted = true
	return w
}

// KindName returns the kind as an owner reference names it.
func (w Writer[T]) KindName() string { return w.kind.Kind }

// ControllerRef returns the reference by which a dependent names an object as its controller.
func (w Writer[T]) ControllerRef(owner T) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, w.kind.GroupVersionKind)
}

func (w Writer[T]) decode(ctx context.Context, stored *storage.Object) (none T, _ error) {
	data, err := verbs.JSONOf(ctx, w.kind, stored)
	if err != nil {
		return none, err
	}
	obj, err := w.parse(data)
	if w.echoes == nil {
		obj.SetManagedFields(nil)
	}
	return obj, err
}

func (w Writer[T]) parse(data []byte) (T, error) {
	obj := w.empty()
	return obj, json.Unmarshal(data, obj)
}

func (w Writer[T]) request(namespace, name, subresource string) verbs.Request {
	return verbs.Request{
		Kind: w.kind, Namespace: namespace, Name: name, Subresource: subresource,
		Agent: w.manager, Untracked: w.manager == "", Trusted: w.unadmitted, Views: latest{w.cluster.Cache},
		User: simulated.NewIdentity(),
	}
}

func (w Writer[T]) echoing(r verbs.Request) verbs.Request {
	if w.echoes != nil && r.Untracked {
		r.Decoded = w.echoes
	}
	return r
}

// latest gives views without asking the store. The simulation acts on what it has seen, and each write has its conditions.
type latest struct{ cache *view.Cache }

func (l latest) View(context.Context) (view.View, error) { return l.cache.Latest(), nil }

// done notes a write that may have been stored although it failed, so that no controller goes on without knowing.
func (w Writer[T]) done(err error) error {
	if errors.Is(err, store.ErrUnknownOutcome) {
		w.cluster.doubtful.Store(true)
	}
	return err
}

// Create stores a new object, and returns the caller's own copy of it as it was stored. It does not modify obj.
func (w Writer[T]) Create(ctx context.Context, obj T) (none T, _ error) {
	data, err := w.add(ctx, obj)
	if err != nil {
		return none, err
	}
	return w.parse(data)
}

func (w Writer[T]) add(ctx context.Context, obj T) ([]byte, error) {
	if w.tabled && w.cluster.isFull(obj.GetNamespace()) {
		return nil, apierrors.NewForbidden(w.kind.GroupResource(), cmp.Or(obj.GetName(), obj.GetGenerateName()), errFull())
	}
	result, err := w.cluster.Verbs.Add(ctx, w.echoing(w.request(obj.GetNamespace(), "", "")), obj)
	return result.JSON, w.done(err)
}

// Update edits an object as it is now, unless it has gone or been replaced. It may call edit more than once,
// with a copy that edit may modify. An edit that changes nothing is not stored.
func (w Writer[T]) Update(ctx context.Context, obj T, edit func(live T)) error {
	return w.UpdatePart(ctx, obj, "", edit)
}

// UpdateStatus is Update through the status subresource.
func (w Writer[T]) UpdateStatus(ctx context.Context, obj T, edit func(live T)) error {
	return w.UpdatePart(ctx, obj, "status", edit)
}

// UpdatePart is Update through any subresource of the object's own type.
func (w Writer[T]) UpdatePart(ctx context.Context, obj T, subresource string, edit func(live T)) error {
	gone := false
	r := w.request(obj.GetNamespace(), obj.GetName(), subresource)
	_, err := w.cluster.Verbs.Modify(ctx, w.echoing(r), false, func(live kind.Object) error {
		if gone = live.GetUID() != obj.GetUID(); gone {
			return apierrors.NewNotFound(w.kind.GroupResource(), obj.GetName())
		}
		edit(live.(T))
		return nil
	})
	if gone || apierrors.IsNotFound(err) {
		return nil
	}
	return w.done(err)
}

// Delete deletes an object, unless it has gone, and leaves its dependents to the garbage collector.
func (w Writer[T]) Delete(ctx context.Context, obj T) error {
	return w.DeleteWith(ctx, obj, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// DeleteWith is Delete with options. It adds the object's UID to their preconditions.
func (w Writer[T]) DeleteWith(ctx context.Context, obj T, options metav1.DeleteOptions) error {
	preconditions := metav1.Preconditions{UID: new(obj.GetUID())}
	if options.Preconditions != nil {
		preconditions.ResourceVersion = options.Preconditions.ResourceVersion
	}
	options.Preconditions = &preconditions
	_, err := w.cluster.Verbs.Delete(ctx, w.request(obj.GetNamespace(), obj.GetName(), ""), options)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return w.done(err)
}
