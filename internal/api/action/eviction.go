package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/apps/poddisruptionbudget"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/podstatus"
	"github.com/coracle/coracle/internal/storage/view"
)

const (
	budgets = "poddisruptionbudgets.policy"
	// mostDisruptedPods bounds the status of a budget whose controller does not keep up.
	mostDisruptedPods = 2000
)

// evict deletes a Pod, if its disruption budget allows.
func (a *Actions) evict(ctx context.Context, c call, eviction *policyv1.Eviction) (kind.Object, error) {
	if c.Name != eviction.Name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	var options metav1.DeleteOptions
	if eviction.DeleteOptions != nil {
		options = *eviction.DeleteOptions
	}
	if ptr.Deref(options.IgnoreStoreReadErrorWithClusterBreakingPotential, false) {
		path := field.NewPath("deleteOptions", "ignoreStoreReadErrorWithClusterBreakingPotential")
		return nil, c.invalid(field.ErrorList{field.Invalid(path, true, "cannot be set for an eviction")})
	}
	if c.dryRun && len(options.DryRun) > 0 && !slices.Equal(options.DryRun, []string{metav1.DryRunAll}) {
		// This is a 500, as from kube-apiserver.
		return nil, errors.New("the dryRun of the request differs from that of its deleteOptions")
	}
	c.dryRun = c.dryRun || len(options.DryRun) > 0
	if c.dryRun {
		audit.From(ctx).DryRun()
	}
	pod, err := view.Get[corev1.Pod](ctx, c.view, "pods", c.Namespace, c.Name)
	if err != nil {
		return nil, err
	}
	if pod == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("pods"), c.Name)
	}
	target := a.onBehalf(c, "pods", c.Name, "")
	// A delete that would be refused must not use up the budget. The budget's own refusal comes first all the same.
	trial := options
	trial.DryRun = []string{metav1.DryRunAll}
	_, refusal := a.Resources.Delete(ctx, target, trial)
	c.dryRun = c.dryRun || refusal != nil
	if err := a.chargeBudget(ctx, c, pod); err != nil || c.dryRun {
		return nil, cmp.Or(err, refusal)
	}
	_, err = a.Resources.Modify(ctx, a.editPod(c, c.Name, "status"), false, func(obj kind.Object) error {
		if obj.GetUID() != pod.UID {
			return apierrors.NewConflict(corev1.Resource("pods"), c.Name, errors.New("another Pod has taken its name"))
		}
		podstatus.SetCondition(obj.(*corev1.Pod), corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
			Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
		})
		return nil
	})
	if err == nil {
		options.Preconditions = &metav1.Preconditions{UID: &pod.UID}
		_, err = a.Resources.Delete(ctx, target, options)
	}
	return nil, err
}

func (a *Actions) chargeBudget(ctx context.Context, c call, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending || podstatus.HasEnded(pod) {
		return nil // it serves nobody
	}
	covering, err := view.List[policyv1.PodDisruptionBudget](ctx, c.view, budgets, c.Namespace)
	if err != nil {
		return err
	}
	covering = slices.DeleteFunc(covering, func(budget *policyv1.PodDisruptionBudget) bool {
		return !labelmatch.Selects(budget.Spec.Selector, pod.Labels)
	})
	switch {
	case len(covering) == 0:
		return nil
	case len(covering) > 1:
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	case goesFree(pod, covering[0]):
		return nil
	}
	budget := a.onBehalf(c, budgets, covering[0].Name, "status")
	budget.Agent = verbs.ServerManager
	_, err = a.Resources.Modify(ctx, budget, c.dryRun, func(obj kind.Object) error {
		return charge(obj.(*policyv1.PodDisruptionBudget), pod.Name)
	})
	return err
}

// goesFree reports whether a Pod is unready, and the budget lets such Pods go.
func goesFree(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) bool {
	policy, status := budget.Spec.UnhealthyPodEvictionPolicy, budget.Status
	always := policy != nil && *policy == policyv1.AlwaysAllow
	return !podstatus.IsReady(pod) && (always || (status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy))
}

func charge(budget *policyv1.PodDisruptionBudget, pod string) error {
	refuse := func(retryAfter int, cause string) error {
		const message = "Cannot evict pod as it would violate the pod's disruption budget."
		refusal := apierrors.NewTooManyRequests(message, retryAfter)
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{
			{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget " + budget.Name + cause},
		}
		return refusal
	}
	forbid := func(why string) error {
		return apierrors.NewForbidden(policyv1.Resource("poddisruptionbudget"), budget.Name, errors.New(why))
	}
	status := &budget.Status
	switch {
	case status.ObservedGeneration < budget.Generation:
		return refuse(10, " is still being processed by the server.")
	case status.DisruptionsAllowed < 0:
		return forbid("pdb disruptions allowed is negative")
	case len(status.DisruptedPods) > mostDisruptedPods:
		return forbid("too many evictions are waiting for the budget's controller to confirm them")
	case status.DisruptionsAllowed == 0:
		return refuse(0,
			fmt.Sprintf(" needs %d healthy pods and has %d currently", status.DesiredHealthy, status.CurrentHealthy))
	}
	status.DisruptionsAllowed--
	if status.DisruptionsAllowed == 0 {
		poddisruptionbudget.UpdateDisruptionAllowedCondition(budget)
	}
	if status.DisruptedPods == nil {
		status.DisruptedPods = map[string]metav1.Time{}
	}
	status.DisruptedPods[pod] = metav1.Now()
	return nil
}
