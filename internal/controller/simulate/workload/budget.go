package workload

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/apps/poddisruptionbudget"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/podstatus"
)

// evictionTimeout is how many seconds a Pod that was granted an eviction counts as disrupted without being deleted.
const evictionTimeout = 120

// budgets keeps the status of each PodDisruptionBudget, by which evictions are granted.
type budgets struct {
	*cluster.Cluster
	events cluster.Reporter

	// evicted has, for each budget, the names of its disrupted Pods that have gone. A StatefulSet gives a name to a new
	// Pod within the same second, and then nothing in the store tells that Pod from the one that was evicted.
	mu      sync.Mutex
	evicted map[cluster.Key][]string
}

func registerBudgets(c *cluster.Cluster) {
	b := &budgets{Cluster: c, events: c.Reporter("controllermanager"), evicted: map[cluster.Key][]string{}}
	loop := c.Loop("keep the status of a PodDisruptionBudget", b.reconcile)
	c.Budgets.Feed(loop)
	c.Pods.OnChange(func(old, now *corev1.Pod) {
		pod := cluster.Either(old, now)
		for _, budget := range c.Budgets.In(pod.Namespace) {
			if _, disrupted := budget.Status.DisruptedPods[pod.Name]; disrupted && now == nil {
				b.noteEvicted(cluster.KeyOf(budget), pod.Name)
			}
			selector := budget.Spec.Selector
			if labelmatch.Selects(selector, pod.Labels) || (old != nil && labelmatch.Selects(selector, old.Labels)) {
				loop.Add(cluster.KeyOf(budget))
			}
		}
	})
	b.feedScales(loop)
}

func (b *budgets) noteEvicted(budget cluster.Key, pods ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.evicted[budget] = append(b.evicted[budget], pods...)
}

func (b *budgets) takeEvicted(budget cluster.Key) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer delete(b.evicted, budget)
	return b.evicted[budget]
}

func (b *budgets) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	evicted := b.takeEvicted(key)
	budget := b.Budgets.Get(key)
	if budget == nil {
		return 0, nil
	}
	next, alarm := new(*budget), owned.NewAlarm()
	next.Status = *budget.Status.DeepCopy()
	maps.DeleteFunc(next.Status.DisruptedPods, func(name string, _ metav1.Time) bool { return slices.Contains(evicted, name) })
	b.assess(ctx, next, alarm)
	if equality.Semantic.DeepEqual(&next.Status, &budget.Status) {
		return alarm.Wait, nil
	}
	// An eviction that is granted meanwhile must not be given back.
	err := owned.ReplaceStatus(ctx, b.Budgets, budget, func(live *policyv1.PodDisruptionBudget) { live.Status = next.Status })
	if err != nil {
		b.noteEvicted(key, evicted...)
	}
	return alarm.Wait, err
}

// assess works out the status of the caller's copy of a budget.
func (b *budgets) assess(ctx context.Context, budget *policyv1.PodDisruptionBudget, alarm *owned.Alarm) {
	pods := slices.DeleteFunc(b.Pods.In(budget.Namespace), func(pod *corev1.Pod) bool {
		return !labelmatch.Selects(budget.Spec.Selector, pod.Labels)
	})
	if len(pods) == 0 {
		b.events.Normal(budget, "NoPods", "No matching pods found")
	}
	status := &budget.Status
	expected, desired, err := b.expectation(ctx, budget, pods, alarm)
	if err != nil {
		b.events.Warning(budget, "CalculateExpectedPodCountFailed", "Failed to calculate the number of expected pods: %v", err)
		status.DisruptionsAllowed = 0
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse,
			Reason: policyv1.SyncFailedReason, Message: err.Error(), ObservedGeneration: status.ObservedGeneration,
		})
		return
	}
	granted := status.DisruptedPods
	status.DisruptedPods, status.CurrentHealthy = map[string]metav1.Time{}, 0
	for _, pod := range pods {
		at, disrupted := granted[pod.Name]
		switch {
		case pod.DeletionTimestamp != nil:
		case disrupted && !at.Before(&pod.CreationTimestamp) && !alarm.Elapsed(at, evictionTimeout):
			status.DisruptedPods[pod.Name] = at
		case podstatus.IsReady(pod):
			status.CurrentHealthy++
		}
	}
	status.ObservedGeneration = budget.Generation
	status.ExpectedPods, status.DesiredHealthy, status.DisruptionsAllowed = clamp(expected), clamp(desired), 0
	if expected > 0 {
		status.DisruptionsAllowed = max(status.CurrentHealthy-status.DesiredHealthy, 0)
	}
	poddisruptionbudget.UpdateDisruptionAllowedCondition(budget)
}
