// Package scheduler assigns Pods to Nodes, and says why it cannot. It does not preempt.
package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/coracle/coracle/internal/api/action"
	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/podstatus"
)

// pendingTerm has the Pods that wait for a Node, in the scheduler's index. Its other terms are those of repellingTerms.
const pendingTerm = "pending"

// scheduler places all pending Pods in passes. One pass runs at a time, so none can give away room that another has.
type scheduler struct {
	*cluster.Cluster
	events cluster.Reporter
	pods   *cluster.Index[*corev1.Pod]
	loads  loads
	// cursor is where in the list of Nodes the next search begins.
	cursor int
	rounds rounds
	// changes counts those that can alter a decision.
	changes atomic.Int64
}

// Register adds the scheduler. It leaves alone the Pods that name another.
func Register(c *cluster.Cluster) {
	s := &scheduler{Cluster: c, events: c.Reporter(corev1.DefaultSchedulerName), pods: c.Pods.Index(termsOf), rounds: rounds{}}
	loop := c.Loop("schedule Pods", s.schedule)
	trigger := func() {
		s.changes.Add(1)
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
	case takesRoom(pod):
		return repellingTerms(pod)
	case spec.NodeName != "", pod.DeletionTimestamp != nil, podstatus.HasEnded(pod):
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
	matches       []match
}

func (s *scheduler) schedule(ctx context.Context, _ cluster.Key) (time.Duration, error) {
	changes := s.changes.Load()
	decisions := s.decideOnPending(ctx, changes)
	again := s.rounds.endPass(changes)
	if err := cluster.Each(ctx, s.Cluster, decisions, s.carryOut); err != nil {
		s.changes.Add(1) // a round that goes on has taken the Pod as tried
		return 0, err
	}
	if again {
		return time.Millisecond, nil
	}
	return 0, nil
}

// decideOnPending returns the decisions that have to be written.
func (s *scheduler) decideOnPending(ctx context.Context, changes int64) (decisions []decision) {
	pending := s.pods.Find(pendingTerm)
	slices.SortFunc(pending, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(scheduling.PodPriority(b), scheduling.PodPriority(a)),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	p := newPass(s)
	var last decision
	for _, pod := range pending {
		round := s.rounds.of(pod.Namespace, changes)
		if ctx.Err() != nil || !round.admits(pod.UID) {
			continue
		}
		began := time.Now()
		// A refusal takes a look at every Node, and a workload's Pods tend to be refused together.
		if last.refusal != "" && alike(last.pod, pod) {
			last.pod = pod
		} else {
			last = p.decide(pod)
		}
		round.spent += time.Since(began)
		switch known := podstatus.Condition(pod, corev1.PodScheduled); {
		case last.node != "":
			decisions = append(decisions, last)
		case known == nil || known.Message != last.refusal:
			decisions = append(decisions, last)
			round.refusals++
		}
	}
	return decisions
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
	if err := s.settleClaims(ctx, d); err != nil {
		return err
	}
	binding := &corev1.Binding{Target: corev1.ObjectReference{Name: d.node}}
	if node := s.Nodes.Get(cluster.Key{Name: d.node}); node != nil {
		admission.LabelTopology(&binding.ObjectMeta, node)
	}
	// As for a client's Binding, admission is not asked about the Pod again.
	bound := false
	err := s.Pods.As("").Unadmitted().UpdatePart(ctx, d.pod, builtin.Scheduling, func(live *corev1.Pod) {
		bound = action.Assign(s.Catalog.API(), live, binding) == nil // a Pod that has been bound or deleted since is left
	})
	if err == nil && bound {
		s.events.Normal(d.pod, "Scheduled", "Successfully assigned %s/%s to %s", d.pod.Namespace, d.pod.Name, d.node)
	}
	return err
}
