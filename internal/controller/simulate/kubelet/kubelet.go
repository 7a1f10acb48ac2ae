// Package kubelet stands in for the kubelets of all Nodes. It runs no container, and only writes the statuses
// that one would lead to. It also does the work of the controllers that take Pods off a Node.
package kubelet

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/outcome"
	"github.com/coracle/coracle/internal/podstatus"
	"github.com/coracle/coracle/internal/simulated"
)

type kubelet struct {
	*cluster.Cluster
	rules     outcome.Rules
	loop      cluster.Loop
	events    cluster.Reporter
	addresses *cluster.Pool[*corev1.Pod]
	waits     stopwatches
	// writer leaves managedFields alone. To track the fields of a status would cost more than the rest of its write.
	writer cluster.Writer[*corev1.Pod]
}

// Register adds the controllers of Nodes, and of the Pods on them.
func Register(c *cluster.Cluster, rules outcome.Rules) {
	keepNodes(c)
	k := &kubelet{Cluster: c, rules: rules, events: c.Reporter("kubelet"), writer: c.Pods.As("")}
	k.addresses = cluster.NewPool(c.Pods, simulated.Pods, func(pod *corev1.Pod) string { return pod.Status.PodIP })
	k.loop = c.Loop("run a simulated Pod", k.reconcile)
	c.Pods.OnChange(func(old, now *corev1.Pod) {
		if now == nil {
			k.waits.forget(old)
		} else if now.Spec.NodeName != "" {
			k.loop.Add(cluster.KeyOf(now))
		}
	})
	byNode := c.Pods.Index(func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} })
	c.Nodes.OnChange(func(old, now *corev1.Node) { k.wake(byNode.Find(cluster.Either(old, now).Name)) })
	k.wakeHeldPods()
}

func (k *kubelet) wake(pods []*corev1.Pod) {
	for _, pod := range pods {
		k.loop.Add(cluster.KeyOf(pod))
	}
}

func (k *kubelet) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	pod := k.Pods.Get(key)
	if pod == nil || pod.Spec.NodeName == "" {
		return 0, nil
	}
	node := k.Nodes.Get(cluster.Key{Name: pod.Spec.NodeName})
	switch {
	case node == nil:
		return k.collect(ctx, pod)
	case pod.DeletionTimestamp != nil:
		return 0, k.terminate(ctx, pod)
	}
	// A NoExecute taint also removes the Pods that have ended.
	tolerated, limited := k.toleration(pod, node)
	if limited && tolerated <= 0 {
		return k.evict(ctx, pod)
	}
	if podstatus.HasEnded(pod) {
		return tolerated, nil
	}
	if nodeCondition(node, corev1.NodeReady) != corev1.ConditionTrue {
		return tolerated, k.edit(ctx, pod, markUnreachable)
	}
	allowed, hasDeadline := timeToDeadline(pod)
	if hasDeadline && allowed <= 0 {
		k.events.Warning(pod, deadlineReason, deadlineMessage)
		return 0, k.edit(ctx, pod, exceedDeadline)
	}
	wait, err := k.run(ctx, pod, node)
	return soonest(wait, tolerated, allowed), err
}

// soonest returns the least of some times that is positive, or 0.
func soonest(waits ...time.Duration) time.Duration {
	waits = slices.DeleteFunc(waits, func(wait time.Duration) bool { return wait <= 0 })
	if len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}

// run takes a Pod on a ready Node towards its outcome, and returns when its next step is due.
func (k *kubelet) run(ctx context.Context, pod *corev1.Pod, node *corev1.Node) (time.Duration, error) {
	next, wait, err := k.nextState(ctx, pod)
	if err != nil || next.stage == unchanged {
		return wait, err
	}
	place := placement{hostAddresses: internalAddresses(node)}
	switch {
	case pod.Spec.HostNetwork:
		place.addresses = place.hostAddresses
	case pod.Status.PodIP == "" && next.stage != creating:
		if place.addresses, err = k.addresses.Take(); err != nil {
			return 0, err
		}
	}
	if pod.Status.Phase == corev1.PodPending && next.stage >= running {
		if err := k.noteSecretMaker(ctx, pod); err != nil {
			return 0, err
		}
	}
	show := func(pod *corev1.Pod) { next.show(pod, place) }
	if pod.Status.StartTime != nil && !changes(pod, show) {
		return wait, nil
	}
	if err := k.write(ctx, pod, show); err != nil {
		return 0, err
	}
	k.report(pod, next)
	return wait, nil
}

// nextState returns the state that a Pod is to show now, and how long that lasts if it is a passing one.
func (k *kubelet) nextState(ctx context.Context, pod *corev1.Pod) (next state, wait time.Duration, err error) {
	starting := pod.Status.Phase == corev1.PodPending
	if starting {
		if next, err = k.hold(ctx, pod); err != nil || next.stage != unchanged {
			return next, 0, err
		}
	}
	wanted, err := k.rules.Of(pod)
	if err != nil {
		return state{stage: misconfigured, message: fmt.Sprintf("%s: %v", simulated.OutcomeAnnotation, err)}, 0, nil
	}
	if wait = k.waits.remaining(pod, "outcome", wanted.String(), wanted.Delay); wait > 0 {
		if starting {
			next = stateBefore(pod, wanted.Fate)
		}
		return next, wait, nil
	}
	next = stateOf(pod, wanted.Fate)
	if next.stage != crashing {
		return next, 0, nil
	}
	if restarts, looping := crashLoop(pod); looping {
		wait = k.waits.remaining(pod, "restart", fmt.Sprint(restarts), cluster.Backoff(restarts))
	}
	next.restart = wait <= 0
	return next, wait, nil
}

// edit writes a change to a Pod's status, unless it changes nothing.
func (k *kubelet) edit(ctx context.Context, pod *corev1.Pod, change func(*corev1.Pod)) error {
	if !changes(pod, change) {
		return nil
	}
	return k.write(ctx, pod, change)
}

// changes compares statuses in their protobuf form, which takes a fraction of the time of a comparison by reflection.
func changes(pod *corev1.Pod, change func(*corev1.Pod)) bool {
	edited := corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec, Status: *pod.Status.DeepCopy()}
	change(&edited)
	before, beforeErr := pod.Status.Marshal()
	after, afterErr := edited.Status.Marshal()
	return beforeErr != nil || afterErr != nil || !bytes.Equal(before, after)
}

func (k *kubelet) write(ctx context.Context, pod *corev1.Pod, change func(*corev1.Pod)) error {
	return k.writer.UpdateStatus(ctx, pod, func(live *corev1.Pod) {
		if !podstatus.HasEnded(live) {
			change(live)
		}
	})
}

// report records the Events of a step that a Pod has taken.
func (k *kubelet) report(before *corev1.Pod, now state) {
	first := before.Spec.Containers[0]
	switch now.stage {
	case creating:
		if now.message != "" {
			k.events.Warning(before, "FailedMount", "%s", now.message)
		}
	case misconfigured:
		k.events.Warning(before, "Failed", "Error: %s", now.message)
	case unpulled:
		k.events.Warning(before, "Failed", "Failed to pull image %q: the failure is simulated", first.Image)
	case crashing:
		k.events.Warning(before, "BackOff", "Back-off restarting failed container %s in pod %s", first.Name, before.Name)
	default:
	}
	if now.stage >= running && before.Status.Phase == corev1.PodPending {
		for _, container := range before.Spec.Containers {
			k.events.Normal(before, "Started", "Started container %s", container.Name)
		}
	}
	if now.probeFails {
		k.events.Warning(before, "Unhealthy", "Readiness probe failed: the failure is simulated")
	}
}

// terminate stops a deleted Pod's containers, which take no time, and then ends its grace period.
func (k *kubelet) terminate(ctx context.Context, pod *corev1.Pod) error {
	if !podstatus.HasEnded(pod) {
		if pod.Status.Phase == corev1.PodRunning {
			k.events.Normal(pod, "Killing", "Stopping container %s", pod.Spec.Containers[0].Name)
		}
		if err := k.write(ctx, pod, stop); err != nil {
			return err
		}
	}
	return k.remove(ctx, pod)
}

func (k *kubelet) remove(ctx context.Context, pod *corev1.Pod) error {
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		return nil // only its finalizers keep it
	}
	return k.writer.DeleteWith(ctx, pod, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
}
