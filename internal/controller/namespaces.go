package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// recountPauses has, for each terminating namespace, how long after a change its conditions are brought up to date.
// They count the objects that are left, which takes a pass over all of them. The pause grows with their number, so
// those passes take a small share of the time however often something changes.
type recountPauses struct {
	mu     sync.Mutex
	pauses map[string]time.Duration
}

// set is told how many objects a namespace has left. With none, the namespace is forgotten.
func (r *recountPauses) set(namespace string, objects int) {
	const pausePerObject = 200 * time.Microsecond
	r.mu.Lock()
	defer r.mu.Unlock()
	if objects == 0 {
		delete(r.pauses, namespace)
		return
	}
	if r.pauses == nil {
		r.pauses = map[string]time.Duration{}
	}
	r.pauses[namespace] = time.Duration(objects) * pausePerObject
}

func (r *recountPauses) of(namespace string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pauses[namespace]
}

func (r *recountPauses) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pauses = nil
}

// queueNamespace has a namespace looked at after a change to it, or in it.
// The pause never delays its removal, as awaitContents queues the same task at once.
func (c *Controller) queueNamespace(name string) {
	c.queue.AddAfter(task{job: cleanUpNamespace, key: kind.BuiltinKey(kind.Namespaces, "", name)}, c.recounts.of(name))
}

// cleanUpNamespace deletes the objects of a terminating namespace, and lets it go once there are none.
func (c *Controller) cleanUpNamespace(ctx context.Context, key store.Key) error {
	namespace, err := c.Cache.Latest().Get(ctx, key)
	if err != nil {
		return err
	}
	if namespace == nil || !namespace.Terminating {
		c.recounts.set(key.Name, 0)
		return nil
	}
	objects, err := c.objectsIn(ctx, key.Name)
	if err != nil {
		return err
	}
	// If somebody has finalized the namespace meanwhile, these may be the objects of its successor.
	if now, err := c.Cache.Latest().Get(ctx, key); err != nil || now == nil || now.UID != namespace.UID {
		c.recounts.set(key.Name, 0)
		return err
	}
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	c.recounts.set(key.Name, len(objects))
	r := request(c.Catalog.Builtin(kind.Namespaces), key, "")
	if len(objects) == 0 {
		r.Subresource = "finalize"
		return c.modify(ctx, r, namespace.UID, func(obj kind.Object) {
			spec := &obj.(*corev1.Namespace).Spec
			spec.Finalizers = slices.DeleteFunc(spec.Finalizers, func(name corev1.FinalizerName) bool { return name == corev1.FinalizerKubernetes })
		})
	}
	again := task{job: cleanUpNamespace, key: key}
	if err := c.awaitContents(ctx, again, namespace, objects); err != nil {
		return err
	}
	untouched := slices.DeleteFunc(slices.Clone(objects), isTerminating)
	if len(untouched) == 0 {
		r.Subresource = "status"
		return c.modify(ctx, r, namespace.UID, func(obj kind.Object) { explainWait(obj.(*corev1.Namespace), objects) })
	}
	err = verbs.Each(ctx, untouched, func(ctx context.Context, obj *storage.Object) error {
		k := kinds.ByCollection(obj.Collection)
		if k == nil {
			return c.Resources.Purge(ctx, "", obj) // its CRD has gone
		}
		return c.remove(ctx, request(k, obj.Key, namespace.Cause), obj.UID, metav1.DeletePropagationBackground)
	})
	if err == nil {
		c.queue.Add(again) // to finish, or to say what is left
	}
	return err
}

// explainWait says in a namespace's conditions which objects and finalizers keep it.
func explainWait(namespace *corev1.Namespace, objects []*storage.Object) {
	resources, finalizers := map[string]int{}, map[string]int{}
	for _, obj := range objects {
		name := obj.Resource
		if !strings.Contains(name, ".") {
			name += "."
		}
		resources[name]++
		for _, finalizer := range gjson.GetBytes(obj.Value, "metadata.finalizers").Array() {
			finalizers[finalizer.Str]++
		}
	}
	list := func(counts map[string]int, format string) string {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			parts = append(parts, fmt.Sprintf(format, name, counts[name]))
		}
		return strings.Join(parts, ", ")
	}
	setCondition(namespace, corev1.NamespaceContentRemaining, "SomeResourcesRemain",
		"Some resources are remaining: "+list(resources, "%s has %d resource instances"))
	if len(finalizers) > 0 {
		setCondition(namespace, corev1.NamespaceFinalizersRemaining, "SomeFinalizersRemain",
			"Some content in the namespace has finalizers remaining: "+list(finalizers, "%s in %d resource instances"))
	}
}

func setCondition(namespace *corev1.Namespace, of corev1.NamespaceConditionType, reason, message string) {
	conditions := &namespace.Status.Conditions
	i := slices.IndexFunc(*conditions, func(c corev1.NamespaceCondition) bool { return c.Type == of })
	if i < 0 {
		i, *conditions = len(*conditions), append(*conditions, corev1.NamespaceCondition{Type: of, LastTransitionTime: metav1.Now()})
	}
	condition := &(*conditions)[i]
	condition.Status, condition.Reason, condition.Message = corev1.ConditionTrue, reason, message
}

// reasonOf returns the reason of one of a stored object's conditions.
func reasonOf(obj *storage.Object, condition string) string {
	return gjson.GetBytes(obj.Value, `status.conditions.#(type=="`+condition+`").reason`).Str
}
