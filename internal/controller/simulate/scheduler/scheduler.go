// Package scheduler assigns Pods to Nodes, and says why it cannot. It does not preempt.
package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/volume"
	"github.com/coracle/coracle/internal/kind/builtin"
)

// The terms of the scheduler's index of Pods.
const (
	pendingTerm = "pending"
	// repellingTerm has the Pods on Nodes that others must keep away from.
	repellingTerm = "repelling"
)

// scheduler places all pending Pods in passes. One pass runs at a time, so none can give away room that another has.
type scheduler struct {
	*cluster.Cluster
	events cluster.Reporter
	pods   *cluster.Index[*corev1.Pod]
	loads  loads
	// cursor is where in the list of Nodes the next search begins.
	cursor int
}

// Register adds the scheduler. It leaves alone the Pods that name another.
func Register(c *cluster.Cluster) {
	s := &scheduler{Cluster: c, events: c.Reporter(corev1.DefaultSchedulerName), pods: c.Pods.Index(termsOf)}
	loop := c.Loop("schedule Pods", s.schedule)
	trigger := func() {
		if s.pods.Count(pendingTerm) > 0 {
			loop.Add(cluster.Key{})
		}
	}
	c.Pods.OnChange(func(old, now *corev1.Pod) {
		if old != nil && now != nil && !matters(old, now) {
			return
		}
		s.loads.replace(old, now)
		trigger()
	})
	c.Nodes.OnChange(func(_, _ *corev1.Node) { trigger() })
	c.Claims.OnChange(func(_, _ *corev1.PersistentVolumeClaim) { trigger() })
	c.Volumes.OnChange(func(_, _ *corev1.PersistentVolume) { trigger() })
	c.StorageClasses.OnChange(func(_, _ *storagev1.StorageClass) { trigger() })
	c.Namespaces.OnChange(func(_, _ *corev1.Namespace) { trigger() })
}

// matters reports whether a change to a Pod can change where it, or another, may go.
func matters(old, now *corev1.Pod) bool {
	return !takesRoom(old) || !takesRoom(now) || old.Generation != now.Generation ||
		!maps.Equal(old.Labels, now.Labels) || controllerOf(old) != controllerOf(now)
}

func termsOf(pod *corev1.Pod) []string {
	spec := &pod.Spec
	switch {
	case takesRoom(pod) && len(antiAffinityOf(pod)) > 0:
		return []string{repellingTerm}
	case spec.NodeName != "", pod.DeletionTimestamp != nil, cluster.HasEnded(pod):
		return nil
	case spec.SchedulerName != corev1.DefaultSchedulerName, len(spec.SchedulingGates) > 0:
		return nil
	}
	return []string{pendingTerm}
}

// decision is a Pod's Node, or else why it has none.
type decision struct {
	pod           *corev1.Pod
	node, refusal string
}

func (s *scheduler) schedule(ctx context.Context, _ cluster.Key) (time.Duration, error) {
	pending := s.pods.Find(pendingTerm)
	slices.SortFunc(pending, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(scheduling.PodPriority(b), scheduling.PodPriority(a)),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	p := newPass(s)
	var decisions []decision
	var last decision
	for _, pod := range pending {
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		// A refusal takes a look at every Node, and a workload's Pods tend to be refused together.
		if last.refusal != "" && alike(last.pod, pod) {
			last.pod = pod
		} else {
			last = p.decide(pod)
		}
		known := cluster.Condition(pod, corev1.PodScheduled)
		if last.node != "" || known == nil || known.Message != last.refusal {
			decisions = append(decisions, last)
		}
	}
	return 0, cluster.Each(ctx, s.Cluster, decisions, s.carryOut)
}

func alike(a, b *corev1.Pod) bool {
	ownsClaim := slices.ContainsFunc(a.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	return !ownsClaim && a.Namespace == b.Namespace && maps.Equal(a.Labels, b.Labels) && equality.Semantic.DeepEqual(&a.Spec, &b.Spec)
}

func (s *scheduler) carryOut(ctx context.Context, d decision) error {
	if d.node == "" {
		s.events.Warning(d.pod, "FailedScheduling", "%s", d.refusal)
		return s.Pods.As("kube-scheduler").UpdateStatus(ctx, d.pod, func(live *corev1.Pod) {
			if live.Spec.NodeName == "" {
				cluster.SetCondition(live, corev1.PodScheduled, false, corev1.PodReasonUnschedulable, d.refusal)
			}
		})
	}
	if err := s.selectNodeForClaims(ctx, d); err != nil {
		return err
	}
	// This is the write that a Binding leads to. As there, admission is not asked about the Pod again.
	bound := false
	err := s.Pods.As("").Unadmitted().UpdatePart(ctx, d.pod, builtin.Scheduling, func(live *corev1.Pod) {
		if bound = live.Spec.NodeName == "" && live.DeletionTimestamp == nil; bound {
			live.Spec.NodeName = d.node
			cluster.SetCondition(live, corev1.PodScheduled, true, "", "")
		}
	})
	if err == nil && bound {
		s.events.Normal(d.pod, "Scheduled", "Successfully assigned %s/%s to %s", d.pod.Namespace, d.pod.Name, d.node)
	}
	return err
}

// selectNodeForClaims lets the claims be bound that have waited for their first consumer.
func (s *scheduler) selectNodeForClaims(ctx context.Context, d decision) error {
	for i := range d.pod.Spec.Volumes {
		claim := s.Claims.Get(cluster.Key{Namespace: d.pod.Namespace, Name: cluster.ClaimName(d.pod, &d.pod.Spec.Volumes[i])})
		if claim == nil || claim.Spec.VolumeName != "" {
			continue
		}
		err := s.Claims.As("kube-scheduler").Update(ctx, claim, func(live *corev1.PersistentVolumeClaim) {
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, volume.SelectedNode, d.node)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
