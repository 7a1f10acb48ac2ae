package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// These keep a namespace's conditions small, whatever it holds.
const (
	maxListedFinalizers = 100
	maxListedFailures   = 10
)

// remainder is what one pass has found in a terminating namespace.
type remainder struct {
	// objects is offered all that the pass has found, and changed is set if it has tried to delete any.
	objects sample[*storage.Object]
	changed bool
	// resources and finalizers count the terminating objects. As in Kubernetes, they leave
	// out the resources that could not be emptied, which have their first error among the failures.
	resources, finalizers map[string]int
	failures              []error
}

// tally counts the terminating objects of one collection, in all and by finalizer.
type tally struct {
	objects    int
	finalizers map[string]int
}

func newRemainder() *remainder {
	return &remainder{objects: sample[*storage.Object]{size: 1}, resources: map[string]int{}}
}

// note counts the terminating objects of a batch, and returns the others, which have to be deleted.
func (r *remainder) note(batch []*storage.Object, held *tally) (untouched []*storage.Object) {
	for _, obj := range batch {
		r.objects.offer(obj)
		if !obj.Terminating {
			untouched = append(untouched, obj)
			r.changed = true
			continue
		}
		held.objects++
		for _, finalizer := range gjson.GetBytes(obj.Value, "metadata.finalizers").Array() {
			held.finalizers = countFinalizer(held.finalizers, finalizer.Str, 1)
		}
	}
	return untouched
}

func countFinalizer(counts map[string]int, name string, objects int) map[string]int {
	if counts == nil {
		counts = map[string]int{}
	}
	// One more than is listed shows that there are more.
	if counts[name] > 0 || len(counts) <= maxListedFinalizers {
		counts[name] += objects
	}
	return counts
}

// conclude adds the outcome of the pass over one resource. A lost race is no failure, as the next pass follows at once.
func (r *remainder) conclude(resource string, held tally, failed error) {
	if failed != nil && !errors.Is(failed, store.ErrConflict) {
		r.failures = append(r.failures, failed)
		return
	}
	if held.objects == 0 {
		return
	}
	if !strings.Contains(resource, ".") {
		resource += "." // the core group has an empty name
	}
	r.resources[resource] += held.objects
	for _, name := range slices.Sorted(maps.Keys(held.finalizers)) {
		r.finalizers = countFinalizer(r.finalizers, name, held.finalizers[name])
	}
}

// conditions returns the five conditions that Kubernetes gives a terminating namespace, in its order and its wording.
func (r *remainder) conditions() []corev1.NamespaceCondition {
	failure := condition(corev1.NamespaceDeletionContentFailure, corev1.ConditionFalse,
		"ContentDeleted", "All content successfully deleted, may be waiting on finalization")
	if len(r.failures) > 0 {
		var messages []string
		for _, err := range r.failures {
			messages = append(messages, err.Error())
		}
		failure = condition(failure.Type, corev1.ConditionTrue, "ContentDeletionFailed", fmt.Sprintf(
			"Failed to delete all resource types, %d remaining: %s", len(messages), listed(messages, maxListedFailures)))
	}
	content := condition(corev1.NamespaceContentRemaining, corev1.ConditionFalse,
		"ContentRemoved", "All content successfully removed")
	if len(r.resources) > 0 {
		content = condition(content.Type, corev1.ConditionTrue, "SomeResourcesRemain", "Some resources are remaining: "+
			listed(describeCounts(r.resources, "%s has %d resource instances"), len(r.resources)))
	}
	finalizers := condition(corev1.NamespaceFinalizersRemaining, corev1.ConditionFalse,
		"ContentHasNoFinalizers", "All content-preserving finalizers finished")
	if len(r.finalizers) > 0 {
		finalizers = condition(finalizers.Type, corev1.ConditionTrue, "SomeFinalizersRemain",
			"Some content in the namespace has finalizers remaining: "+
				listed(describeCounts(r.finalizers, "%s in %d resource instances"), maxListedFinalizers))
	}
	return []corev1.NamespaceCondition{
		// The store lists a namespace's collections, so there is no discovery that could fail.
		condition(corev1.NamespaceDeletionDiscoveryFailure, corev1.ConditionFalse,
			"ResourcesDiscovered", "All resources successfully discovered"),
		condition(corev1.NamespaceDeletionGVParsingFailure, corev1.ConditionFalse,
			"ParsedGroupVersions", "All legacy kube types successfully parsed"),
		failure, content, finalizers,
	}
}

func condition(
	of corev1.NamespaceConditionType, status corev1.ConditionStatus, reason, message string,
) corev1.NamespaceCondition {
	return corev1.NamespaceCondition{Type: of, Status: status, Reason: reason, Message: message}
}

func describeCounts(counts map[string]int, format string) (parts []string) {
	for name, count := range counts {
		parts = append(parts, fmt.Sprintf(format, name, count))
	}
	return parts
}

// listed sorts and joins the parts of a message, and says so if it leaves some out.
func listed(parts []string, limit int) string {
	slices.Sort(parts)
	if len(parts) > limit {
		parts = append(parts[:limit], "and more")
	}
	return strings.Join(parts, ", ")
}

// mergeConditions sets the wanted conditions among the existing ones. A transition time moves only with its status.
func mergeConditions(existing, wanted []corev1.NamespaceCondition, now time.Time) []corev1.NamespaceCondition {
	for _, next := range wanted {
		next.LastTransitionTime = metav1.NewTime(now)
		i := slices.IndexFunc(existing, func(c corev1.NamespaceCondition) bool { return c.Type == next.Type })
		if i < 0 {
			existing = append(existing, next)
			continue
		}
		if existing[i].Status == next.Status {
			next.LastTransitionTime = existing[i].LastTransitionTime
		}
		existing[i] = next
	}
	return existing
}
