package action

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
)

// bind assigns a Pod to a node.
func (a *Actions) bind(ctx context.Context, c call, binding *corev1.Binding) (kind.Object, error) {
	if c.Name != "" && c.Name != binding.Name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Binding object")
	}
	var errs field.ErrorList
	if target := binding.Target.Kind; target != "" && target != "Node" {
		errs = append(errs, field.NotSupported(field.NewPath("target", "kind"), target, []string{"Node", "<empty>"}))
	}
	if binding.Target.Name == "" {
		errs = append(errs, field.Required(field.NewPath("target", "name"), ""))
	}
	if len(errs) > 0 {
		return nil, errs.ToAggregate() // a 500, as from the reference
	}
	_, err := a.Resources.Modify(ctx, a.onBehalf(c, "pods", binding.Name, builtin.Scheduling), c.dryRun, func(obj kind.Object) error {
		pod := obj.(*corev1.Pod)
		if err := checkUnbound(pod, binding); err != nil {
			return apierrors.NewConflict(corev1.Resource("pods/binding"), pod.Name, err)
		}
		pod.Spec.NodeName = binding.Target.Name
		if pod.Annotations == nil {
			pod.Annotations = map[string]string{}
		}
		maps.Copy(pod.Annotations, binding.Annotations)
		setCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled})
		return nil
	})
	return nil, err
}

func checkUnbound(pod *corev1.Pod, binding *corev1.Binding) error {
	switch {
	case binding.UID != "" && binding.UID != pod.UID, binding.ResourceVersion != "" && binding.ResourceVersion != pod.ResourceVersion:
		return fmt.Errorf("pod %s is no longer the one that the binding names", pod.Name)
	case pod.DeletionTimestamp != nil:
		return fmt.Errorf("pod %s is being deleted, cannot be assigned to a host", pod.Name)
	case pod.Spec.NodeName != "":
		return fmt.Errorf("pod %v is already assigned to node %q", pod.Name, pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) > 0:
		return fmt.Errorf("pod %v has non-empty .spec.schedulingGates", pod.Name)
	}
	return nil
}

// setCondition makes one of a Pod's conditions true.
func setCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	condition.Status, condition.LastTransitionTime = corev1.ConditionTrue, metav1.Now()
	others := slices.DeleteFunc(pod.Status.Conditions, func(other corev1.PodCondition) bool { return other.Type == condition.Type })
	pod.Status.Conditions = append(others, condition) //nolint:gocritic // others shares the array
}
