package admission

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/storage/view"
)

// prioritize gives a new Pod the priority of its class, and an updated one that which it had.
func prioritize(ctx context.Context, review *Review) error {
	pod, old := written[*corev1.Pod](review, "")
	if pod == nil {
		return nil
	}
	spec := &pod.Spec
	if old != nil {
		if spec.Priority == nil {
			spec.Priority = old.Spec.Priority
		}
		if spec.PreemptionPolicy == nil {
			spec.PreemptionPolicy = old.Spec.PreemptionPolicy
		}
		return nil
	}
	class, err := priorityClassOf(ctx, review, spec.PriorityClassName)
	if err != nil {
		return err
	}
	const computed = "must not be provided in pod spec; priority admission controller computed"
	preemption := ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority)
	switch {
	case ptr.Deref(spec.Priority, class.Value) != class.Value:
		return review.Forbid(fmt.Errorf("the integer value of priority (%d) %s %d from the given PriorityClass name",
			*spec.Priority, computed, class.Value))
	case ptr.Deref(spec.PreemptionPolicy, preemption) != preemption:
		return review.Forbid(fmt.Errorf("the string value of PreemptionPolicy (%s) %s %s from the given PriorityClass name",
			*spec.PreemptionPolicy, computed, preemption))
	}
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, new(class.Value), &preemption
	return nil
}

// priorityClassOf returns the class with a name. For no name that is the default class, or else an empty one.
func priorityClassOf(ctx context.Context, review *Review, name string) (*schedulingv1.PriorityClass, error) {
	if name == "" {
		class, err := defaultPriorityClass(ctx, review.View)
		if class == nil {
			class = &schedulingv1.PriorityClass{}
		}
		return class, err
	}
	class, err := view.Get[schedulingv1.PriorityClass](ctx, review.View, priorityClasses, "", name)
	if err == nil && class == nil {
		err = review.Forbid(fmt.Errorf("no PriorityClass with name %v was found", name))
	}
	return class, err
}

// defaultPriorityClass returns the global default, or nil. Concurrent writes can leave several, and the lowest counts.
func defaultPriorityClass(ctx context.Context, v view.View) (lowest *schedulingv1.PriorityClass, err error) {
	classes, err := configured[schedulingv1.PriorityClass](ctx, v, priorityClasses, "")
	for _, class := range classes {
		if class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest, err
}

// allowOneDefaultPriority refuses a second class that is the global default.
func allowOneDefaultPriority(ctx context.Context, review *Review) error {
	class, old := written[*schedulingv1.PriorityClass](review, "")
	// A class that is a default already stays open to changes, since an earlier release or a race may have left two.
	if class == nil || !class.GlobalDefault || (old != nil && old.GlobalDefault) {
		return nil
	}
	current, err := defaultPriorityClass(ctx, review.View)
	if current == nil {
		return err
	}
	return review.Forbid(
		fmt.Errorf("PriorityClass %v is already marked as default. Only one default can exist", current.Name))
}
