package workload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

// scalePoll is how often the scale of a controller is read whose kind has no table, and so tells of no change.
const scalePoll = 30 * time.Second

// feedScales queues the budgets of a namespace when a controller there comes, goes or gets another spec.
func (b *budgets) feedScales(loop cluster.Loop) {
	feedBudgets(b.Cluster, b.Deployments, loop)
	feedBudgets(b.Cluster, b.ReplicaSets, loop)
	feedBudgets(b.Cluster, b.ReplicationControllers, loop)
	feedBudgets(b.Cluster, b.StatefulSets, loop)
}

func feedBudgets[T cluster.Object](c *cluster.Cluster, controllers *cluster.Table[T], loop cluster.Loop) {
	var none T
	controllers.OnChange(func(old, now T) {
		if old != none && now != none && old.GetGeneration() == now.GetGeneration() {
			return
		}
		for _, budget := range c.Budgets.In(cluster.Either(old, now).GetNamespace()) {
			if budget.Status.ExpectedPods > 0 {
				loop.Add(cluster.KeyOf(budget))
			}
		}
	})
}

// expectation returns how many Pods a budget should cover, and how many of them must be healthy.
// Unless the budget names the latter outright, both follow from the replicas of the Pods' controllers.
func (b *budgets) expectation(
	ctx context.Context, budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod, alarm *owned.Alarm,
) (expected, desired int64, _ error) {
	least, most := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable
	switch {
	case least == nil && most == nil:
		return 0, 0, nil
	case most == nil && least.Type == intstr.Int:
		return int64(len(pods)), int64(least.IntVal), nil
	}
	// The Pod that an error names must be the same in each pass, or each would write the status and queue the next.
	firstPodOf := map[types.UID]*corev1.Pod{}
	unmanaged := 0
	for _, pod := range pods {
		if ref := metav1.GetControllerOfNoCopy(pod); ref == nil {
			unmanaged++
		} else if first := firstPodOf[ref.UID]; first == nil || pod.Name < first.Name {
			firstPodOf[ref.UID] = pod
		}
	}
	replicas := map[types.UID]int32{}
	byName := func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) }
	for _, pod := range slices.SortedFunc(maps.Values(firstPodOf), byName) {
		controller, count, err := b.scaleOf(ctx, pod, alarm)
		if err != nil {
			return 0, 0, err
		}
		expected += int64(count - replicas[controller]) // the ReplicaSets of a Deployment count once
		replicas[controller] = count
	}
	if unmanaged > 0 {
		b.events.Warning(budget, "UnmanagedPods",
			"%d of the selected Pods have no controller, so they are not among the expected ones. "+
				"To cover them, set minAvailable to a number", unmanaged)
	}
	if most != nil {
		return expected, expected - share(most, expected, roundUp), nil
	}
	return expected, share(least, expected, roundUp), nil
}

// scaleOf returns the object that says how many Pods like this one there should be, and that number.
func (b *budgets) scaleOf(ctx context.Context, pod *corev1.Pod, alarm *owned.Alarm) (types.UID, int32, error) {
	if set := owned.ControllerOf(b.ReplicaSets, pod); set != nil {
		if deployment := owned.ControllerOf(b.Deployments, set); deployment != nil {
			return deployment.UID, *deployment.Spec.Replicas, nil
		}
		return set.UID, *set.Spec.Replicas, nil
	}
	if set := owned.ControllerOf(b.StatefulSets, pod); set != nil {
		return set.UID, *set.Spec.Replicas, nil
	}
	if rc := owned.ControllerOf(b.ReplicationControllers, pod); rc != nil {
		return rc.UID, *rc.Spec.Replicas, nil
	}
	alarm.After(scalePoll)
	ref := metav1.GetControllerOfNoCopy(pod)
	key := cluster.Key{Namespace: pod.Namespace, Name: ref.Name}
	scale, err := b.Scale(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), key)
	if err != nil {
		return "", 0, err
	}
	if scale == nil || scale.UID != ref.UID {
		return "", 0, fmt.Errorf("found no controllers for pod %q", pod.Name)
	}
	return scale.UID, scale.Spec.Replicas, nil
}
