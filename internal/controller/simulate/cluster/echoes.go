package cluster

import (
	"bytes"
	"reflect"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// echoes spares a table the decoding of the simulation's own writes, and spares those writes the decoding of what they
// replace. It implements verbs.Decoded. It is for Pods, which are many, and are each written three times.
type echoes[T Object] struct {
	table *Table[T]
	// share makes an object use the memory of a like one, where their parts are equal.
	share func(obj, like T)

	mu sync.Mutex
	// awaited has the last write of each object that has been prepared, and has neither failed nor been observed.
	awaited map[Key]echo[T]
}

type echo[T Object] struct {
	obj   T
	value store.Template
}

// keepEchoes turns echoes on for a table, which then keeps its objects' managedFields, as a write must store them again.
func keepEchoes[T Object](table *Table[T], share func(obj, like T)) {
	table.echoes = &echoes[T]{table: table, share: share, awaited: map[Key]echo[T]{}}
}

// Lookup implements verbs.Decoded.
func (e *echoes[T]) Lookup(stored *storage.Object) kind.Object {
	obj := e.table.Get(Key{Namespace: stored.Namespace, Name: stored.Name})
	if isNil(obj) || obj.GetResourceVersion() != strconv.FormatInt(stored.Revision, 10) {
		return nil
	}
	return obj
}

// Keep implements verbs.Decoded.
func (e *echoes[T]) Keep(obj kind.Object, value store.Template) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.awaited[KeyOf(obj)] = echo[T]{obj: obj.(T), value: value}
}

// Discard implements verbs.Decoded.
func (e *echoes[T]) Discard(key store.Key) { e.remove(key) }

func (e *echoes[T]) remove(key store.Key) echo[T] {
	e.mu.Lock()
	defer e.mu.Unlock()
	name := Key{Namespace: key.Namespace, Name: key.Name}
	removed := e.awaited[name]
	delete(e.awaited, name)
	return removed
}

// take returns the object that was written if a change has just its bytes, or else nil.
func (e *echoes[T]) take(change *storage.Object) (none T) {
	written, version := e.remove(change.Key), strconv.FormatInt(change.Revision, 10)
	before, after := written.value.Before, written.value.After
	if isNil(written.obj) || len(change.Value) != len(before)+len(version)+len(after) ||
		!bytes.HasPrefix(change.Value, before) || !bytes.HasSuffix(change.Value, after) {
		return none
	}
	written.obj.SetResourceVersion(version)
	written.obj.SetCreationTimestamp(metav1.NewTime(written.obj.GetCreationTimestamp().Truncate(time.Second)))
	if like := e.table.byController.first(controllerTerm(written.obj)); !isNil(like) {
		e.share(written.obj, like)
	}
	return written.obj
}

// sharePod shares what Pods have from their template, which is about half of their size.
func sharePod(pod, like *corev1.Pod) {
	shareIfEqual(&pod.Labels, like.Labels)
	shareIfEqual(&pod.Annotations, like.Annotations)
	shareIfEqual(&pod.ManagedFields, like.ManagedFields)
	shareIfEqual(&pod.Spec.Containers, like.Spec.Containers)
	shareIfEqual(&pod.Spec.InitContainers, like.Spec.InitContainers)
	shareIfEqual(&pod.Spec.Volumes, like.Spec.Volumes)
	shareIfEqual(&pod.Spec.Tolerations, like.Spec.Tolerations)
	for i := range min(len(pod.Status.ContainerStatuses), len(pod.Spec.Containers)) {
		status, resources := &pod.Status.ContainerStatuses[i], &pod.Spec.Containers[i].Resources
		shareIfEqual(&status.AllocatedResources, resources.Requests)
		if status.Resources != nil {
			shareIfEqual(&status.Resources, resources)
		}
	}
}

func shareIfEqual[Part any](part *Part, like Part) {
	if reflect.DeepEqual(*part, like) {
		*part = like
	}
}
