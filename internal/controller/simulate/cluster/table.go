package cluster

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Table holds all objects of a kind, mostly without their managedFields. They are shared, and must not be modified.
// The slices that it returns are the caller's own, and in no order.
type Table[T Object] struct {
	Writer[T]
	objects  map[Key]row[T]
	indexes  []*Index[T]
	handlers []func(old, now T)

	byNamespace, byController *Index[T]
}

// row is an object, and its size in the store.
type row[T Object] struct {
	obj   T
	bytes int
}

func newTable[S any, T pointerTo[S]](c *Cluster, resource string) *Table[T] {
	t := &Table[T]{Writer: newWriter[S, T](c, resource), objects: map[Key]row[T]{}}
	t.tabled = true
	t.byNamespace = t.Index(func(obj T) []string { return []string{obj.GetNamespace()} })
	t.byController = t.Index(func(obj T) []string { return []string{controllerTerm(obj)} })
	c.followed[resource] = t
	return t
}

func controllerTerm(obj metav1.Object) string {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return obj.GetNamespace() + "/" + string(owner.UID)
	}
	return obj.GetNamespace()
}

// Get returns an object, or nil.
func (t *Table[T]) Get(key Key) T {
	t.cluster.mu.RLock()
	defer t.cluster.mu.RUnlock()
	return t.objects[key].obj
}

// In returns the objects of a namespace. For a kind that has none, that of the empty name holds them all.
func (t *Table[T]) In(namespace string) []T { return t.byNamespace.Find(namespace) }

// ControlledBy returns the objects in an owner's namespace that name it as their controller.
func (t *Table[T]) ControlledBy(owner metav1.Object) []T {
	return t.byController.Find(owner.GetNamespace() + "/" + string(owner.GetUID()))
}

// Orphans returns the objects of a namespace that have no controller.
func (t *Table[T]) Orphans(namespace string) []T { return t.byController.Find(namespace) }

// OnChange adds a handler, which must not block. It gets nil as old for an object that is new or was there when the
// term began, and nil as now for one that has gone. Changes that follow each other quickly can come as one,
// but old and now never differ in their UID. Handlers run one at a time, and may read any table.
func (t *Table[T]) OnChange(handler func(old, now T)) { t.handlers = append(t.handlers, handler) }

// Feed queues each object of the table on a loop whenever it changes or goes.
func (t *Table[T]) Feed(loop Loop) {
	t.OnChange(func(old, now T) { loop.Add(KeyOf(Either(old, now))) })
}

// Either returns the later of the two states of a change that is not nil.
func Either[T Object](old, now T) T {
	if isNil(now) {
		return old
	}
	return now
}

func isNil[T Object](obj T) bool {
	var none T
	return obj == none
}

func (t *Table[T]) wantsAll() bool { return true }

// stateAfter returns the object that a change leaves, which is nil for a delete.
func (t *Table[T]) stateAfter(ctx context.Context, change *storage.Object) (none T, _ error) {
	var written T
	if t.echoes != nil {
		written = t.echoes.take(change)
	}
	switch {
	case change.Op == store.Deleted:
		return none, nil
	case !isNil(written):
		return written, nil
	default:
		return t.decode(ctx, change)
	}
}

func (t *Table[T]) read(ctx context.Context, change *storage.Object) update {
	now, err := t.stateAfter(ctx, change)
	if err != nil {
		// A damaged object is left as it was last seen, since nothing can be written to it.
		return func() func() { return func() {} }
	}
	key := Key{Namespace: change.Namespace, Name: change.Name}
	return func() func() {
		old := t.replace(key, now, len(change.Value))
		return func() { t.notify(old, now) }
	}
}

func (t *Table[T]) replace(key Key, now T, bytes int) (old T) {
	old = t.objects[key].obj
	t.cluster.weigh(key.Namespace, -t.objects[key].bytes)
	if isNil(now) {
		delete(t.objects, key)
	} else {
		t.objects[key] = row[T]{now, bytes}
		t.cluster.weigh(key.Namespace, bytes)
	}
	for _, index := range t.indexes {
		index.replace(key, old, now)
	}
	return old
}

func (t *Table[T]) notify(old, now T) {
	var none T
	switch {
	case old == none && now == none:
	case old != none && now != none && old.GetUID() != now.GetUID():
		t.notify(old, none)
		t.notify(none, now)
	default:
		for _, handler := range t.handlers {
			handler(old, now)
		}
	}
}

// Index finds the objects of a table by terms that it derives from each.
type Index[T Object] struct {
	cluster *Cluster
	termsOf func(obj T) []string
	byTerm  map[string]map[Key]T
}

// Index adds an index. termsOf must depend on the object alone.
func (t *Table[T]) Index(termsOf func(obj T) []string) *Index[T] {
	index := &Index[T]{cluster: t.cluster, termsOf: termsOf, byTerm: map[string]map[Key]T{}}
	t.indexes = append(t.indexes, index)
	return index
}

// Find returns the objects that have a term.
func (x *Index[T]) Find(term string) []T {
	x.cluster.mu.RLock()
	defer x.cluster.mu.RUnlock()
	found := x.byTerm[term]
	return slices.AppendSeq(make([]T, 0, len(found)), maps.Values(found))
}

// first returns any of the objects that have a term, or nil.
func (x *Index[T]) first(term string) (none T) {
	x.cluster.mu.RLock()
	defer x.cluster.mu.RUnlock()
	for _, obj := range x.byTerm[term] {
		return obj
	}
	return none
}

// Count returns how many objects have a term.
func (x *Index[T]) Count(term string) int {
	x.cluster.mu.RLock()
	defer x.cluster.mu.RUnlock()
	return len(x.byTerm[term])
}

func (x *Index[T]) replace(key Key, old, now T) {
	var terms []string
	if !isNil(now) {
		terms = x.termsOf(now)
	}
	for _, term := range terms {
		if x.byTerm[term] == nil {
			x.byTerm[term] = map[Key]T{}
		}
		x.byTerm[term][key] = now
	}
	if isNil(old) {
		return
	}
	for _, term := range x.termsOf(old) {
		if x.byTerm[term][key] == old {
			delete(x.byTerm[term], key)
		}
		if len(x.byTerm[term]) == 0 {
			delete(x.byTerm, term)
		}
	}
}
