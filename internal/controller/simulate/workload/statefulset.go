package workload

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/podstatus"
)

// statefulSets keeps a Pod, and its claims, for each ordinal of each StatefulSet.
type statefulSets struct {
	*cluster.Cluster
	relation  owned.Relation[*appsv1.StatefulSet, *corev1.Pod]
	historian historian[*appsv1.StatefulSet]
	writer    owned.Pods
}

func registerStatefulSets(c *cluster.Cluster) {
	s := &statefulSets{
		Cluster: c, writer: owned.NewPods(c, "statefulset-controller"),
		relation: owned.Relation[*appsv1.StatefulSet, *corev1.Pod]{
			Cluster: c, Owners: c.StatefulSets, Dependents: c.Pods,
			Selects: func(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
				return ordinalIn(pod.Name, set.Name) >= 0 && labelmatch.Selects(set.Spec.Selector, pod.Labels)
			},
		},
		historian: historian[*appsv1.StatefulSet]{
			hashLabel: "controller.kubernetes.io/hash",
			Relation: owned.Relation[*appsv1.StatefulSet, *appsv1.ControllerRevision]{
				Cluster: c, Owners: c.StatefulSets, Dependents: c.Revisions,
				Selects: func(set *appsv1.StatefulSet, revision *appsv1.ControllerRevision) bool {
					return labelmatch.Selects(set.Spec.Selector, revision.Labels)
				},
			},
		},
	}
	loop := c.Loop("simulate a StatefulSet", s.reconcile)
	c.StatefulSets.Feed(loop)
	s.relation.Feed(loop)
	s.historian.Feed(loop)
	s.feedClaims(loop)
}

// ordinalIn returns the number that follows a prefix and a dash in a name, or -1.
func ordinalIn(name, prefix string) int64 {
	if len(name) <= len(prefix) || name[len(prefix)] != '-' || !strings.HasPrefix(name, prefix) {
		return -1
	}
	digits := name[len(prefix)+1:]
	ordinal, err := strconv.ParseUint(digits, 10, 62)
	if err != nil || (len(digits) > 1 && digits[0] == '0') {
		return -1
	}
	return int64(ordinal)
}

// member is a Pod of a StatefulSet.
type member struct {
	*corev1.Pod
	ordinal int64
}

// roster is one pass over a StatefulSet.
type roster struct {
	*statefulSets
	set   *appsv1.StatefulSet
	alarm *owned.Alarm
	history
	// current is the revision of the Pods that an update has yet to reach.
	current *appsv1.ControllerRevision
	// The set is to have the ordinals from start up to, but without, end.
	start, end int64
	pods       []*corev1.Pod
	// members are the Pods with those ordinals, and condemned the others. Both are in increasing order.
	members, condemned []member
}

func (s *statefulSets) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	set := s.StatefulSets.Get(key)
	if set == nil {
		return 0, nil
	}
	pods, err := s.relation.Claim(ctx, set)
	if err != nil {
		return 0, err
	}
	history, err := s.historian.record(ctx, set, &set.Spec.Template, set.Status.CollisionCount)
	if err != nil {
		return 0, err
	}
	r := s.newRoster(set, history, pods)
	// The status comes first, so that the current revision is stored before any Pod is made from it.
	if status := r.status(); !equality.Semantic.DeepEqual(&status, &set.Status) {
		if err := s.StatefulSets.UpdateStatus(ctx, set, func(live *appsv1.StatefulSet) { live.Status = status }); err != nil {
			return 0, err
		}
	}
	if set.DeletionTimestamp != nil {
		return 0, nil
	}
	failure := r.advance(ctx)
	return r.alarm.Wait, cmp.Or(failure, s.historian.prune(ctx, r.expiredRevisions()))
}

func (s *statefulSets) newRoster(set *appsv1.StatefulSet, history history, pods []*corev1.Pod) *roster {
	r := &roster{statefulSets: s, set: set, alarm: owned.NewAlarm(), history: history, current: history.latest, pods: pods}
	for _, revision := range history.earlier {
		if revision.Name == set.Status.CurrentRevision {
			r.current = revision
		}
	}
	if set.Spec.Ordinals != nil {
		r.start = int64(set.Spec.Ordinals.Start)
	}
	r.end = r.start + int64(*set.Spec.Replicas)
	for _, pod := range pods {
		if m := (member{pod, ordinalIn(pod.Name, set.Name)}); r.wants(m.ordinal) {
			r.members = append(r.members, m)
		} else {
			r.condemned = append(r.condemned, m)
		}
	}
	byOrdinal := func(a, b member) int { return cmp.Compare(a.ordinal, b.ordinal) }
	slices.SortFunc(r.members, byOrdinal)
	slices.SortFunc(r.condemned, byOrdinal)
	return r
}

func (r *roster) wants(ordinal int64) bool { return ordinal >= r.start && ordinal < r.end }

func revisionNameOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

func isRunningAndReady(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && podstatus.IsReady(pod)
}

// isHealthy reports whether a Pod is available, and is going to stay.
func (r *roster) isHealthy(m member) bool {
	return m.DeletionTimestamp == nil && isRunningAndReady(m.Pod) && r.alarm.IsAvailable(m.Pod, r.set.Spec.MinReadySeconds)
}

func (r *roster) status() appsv1.StatefulSetStatus {
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: r.set.Generation, Replicas: int32(len(r.pods)),
		CurrentRevision: r.current.Name, UpdateRevision: r.latest.Name,
		CollisionCount: new(ptr.Deref(r.collisions, 0)), Conditions: r.set.Status.Conditions,
	}
	for _, pod := range r.pods {
		if isRunningAndReady(pod) {
			status.ReadyReplicas++
			if r.alarm.IsAvailable(pod, r.set.Spec.MinReadySeconds) {
				status.AvailableReplicas++
			}
		}
		if pod.DeletionTimestamp == nil && revisionNameOf(pod) == r.current.Name {
			status.CurrentReplicas++
		}
		if pod.DeletionTimestamp == nil && revisionNameOf(pod) == r.latest.Name {
			status.UpdatedReplicas++
		}
	}
	wanted := *r.set.Spec.Replicas
	if r.set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType &&
		status.UpdatedReplicas >= wanted && status.ReadyReplicas >= wanted {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, status.UpdatedReplicas
	}
	return status
}

// expiredRevisions returns the revisions beyond the history limit. Those that are in use do not count.
func (r *roster) expiredRevisions() []*appsv1.ControllerRevision {
	limit := int(*r.set.Spec.RevisionHistoryLimit)
	if limit < 0 || len(r.earlier) <= limit {
		return nil
	}
	inUse := sets.New(r.current.Name)
	for _, pod := range r.pods {
		inUse.Insert(revisionNameOf(pod))
	}
	unused := slices.DeleteFunc(slices.Clone(r.earlier), func(revision *appsv1.ControllerRevision) bool {
		return inUse.Has(revision.Name)
	})
	return unused[:max(len(unused)-limit, 0)]
}
