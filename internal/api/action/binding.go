package action

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/podstatus"
	"github.com/coracle/coracle/internal/release"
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
		return nil, errs.ToAggregate() // a 500, as from kube-apiserver
	}
	if binding.Name == "" {
		return nil, apierrors.NewBadRequest("a Binding needs the name of its Pod")
	}
	request := a.editPod(c, binding.Name, builtin.Scheduling)
	_, err := a.Resources.Modify(ctx, request, c.dryRun, func(obj kind.Object) error {
		return Assign(a.Catalog.API(), obj.(*corev1.Pod), binding)
	})
	return nil, err
}

// Assign makes the change to a Pod that a valid Binding asks for, or returns the conflict that rules it out.
func Assign(api release.API, pod *corev1.Pod, binding *corev1.Binding) error {
	if err := checkUnbound(pod, binding); err != nil {
		return apierrors.NewConflict(corev1.Resource("pods/binding"), pod.Name, err)
	}
	pod.Spec.NodeName = binding.Target.Name
	pod.Annotations = merged(pod.Annotations, binding.Annotations)
	if api.Enabled("PodTopologyLabelsAdmission") {
		pod.Labels = merged(pod.Labels, binding.Labels)
	}
	if api.Enabled("ClearingNominatedNodeNameAfterBinding") {
		pod.Status.NominatedNodeName = ""
	}
	podstatus.SetCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	return nil
}

func merged(into, from map[string]string) map[string]string {
	if into == nil {
		return maps.Clone(from)
	}
	maps.Copy(into, from)
	return into
}

func checkUnbound(pod *corev1.Pod, binding *corev1.Binding) error {
	switch {
	case binding.UID != "" && binding.UID != pod.UID,
		binding.ResourceVersion != "" && binding.ResourceVersion != pod.ResourceVersion:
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
