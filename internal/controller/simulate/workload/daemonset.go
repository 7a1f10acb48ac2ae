package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/podstatus"
)

// templateGenerationLabel has, on a DaemonSet's Pod, the number of the template that it was made from.
const templateGenerationLabel = "pod-template-generation"

// daemonSets keeps a Pod of each DaemonSet on every Node that suits it.
type daemonSets struct {
	*cluster.Cluster
	relation  owned.Relation[*appsv1.DaemonSet, *corev1.Pod]
	historian historian[*appsv1.DaemonSet]
	writer    owned.Pods
	// comparesTaints is set if tolerations may have the operators Lt and Gt.
	comparesTaints bool
}

func registerDaemonSets(c *cluster.Cluster) {
	d := &daemonSets{
		Cluster: c, writer: owned.NewPods(c, "daemonset-controller"),
		relation: owned.Relation[*appsv1.DaemonSet, *corev1.Pod]{
			Cluster: c, Owners: c.DaemonSets, Dependents: c.Pods,
			Selects: func(set *appsv1.DaemonSet, pod *corev1.Pod) bool {
				return labelmatch.Selects(set.Spec.Selector, pod.Labels)
			},
		},
		historian: historian[*appsv1.DaemonSet]{
			hashLabel: appsv1.DefaultDaemonSetUniqueLabelKey,
			Relation: owned.Relation[*appsv1.DaemonSet, *appsv1.ControllerRevision]{
				Cluster: c, Owners: c.DaemonSets, Dependents: c.Revisions,
				Selects: func(set *appsv1.DaemonSet, revision *appsv1.ControllerRevision) bool {
					return labelmatch.Selects(set.Spec.Selector, revision.Labels)
				},
			},
		},
		comparesTaints: c.Catalog.API().Enabled("TaintTolerationComparisonOperators"),
	}
	loop := c.Loop("simulate a DaemonSet", d.reconcile)
	c.DaemonSets.Feed(loop)
	d.relation.Feed(loop)
	d.historian.Feed(loop)
	all := c.DaemonSets.Index(func(*appsv1.DaemonSet) []string { return []string{""} })
	c.Nodes.OnChange(func(old, now *corev1.Node) {
		if old != nil && now != nil &&
			maps.Equal(old.Labels, now.Labels) && equality.Semantic.DeepEqual(old.Spec.Taints, now.Spec.Taints) {
			return
		}
		for _, set := range all.Find("") {
			loop.Add(cluster.KeyOf(set))
		}
	})
}

// fleet is one pass over a DaemonSet.
type fleet struct {
	*daemonSets
	set   *appsv1.DaemonSet
	alarm *owned.Alarm
	history
	// model is the Pod that each Node is to get, but for its affinity to that Node.
	model *corev1.Pod
	pods  []*corev1.Pod
	// posts are in the order of their names.
	posts []post
	// strays are the Pods that wait for a Node which does not exist.
	strays []*corev1.Pod
}

func (d *daemonSets) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	set := d.DaemonSets.Get(key)
	if set == nil || set.DeletionTimestamp != nil {
		return 0, nil
	}
	pods, err := d.relation.Claim(ctx, set)
	if err != nil {
		return 0, err
	}
	history, err := d.historian.record(ctx, set, &set.Spec.Template, set.Status.CollisionCount)
	if err != nil {
		return 0, err
	}
	f := &fleet{daemonSets: d, set: set, alarm: owned.NewAlarm(), history: history, pods: pods}
	f.model = f.newModel()
	f.survey()
	status := f.status()
	failure := f.advance(ctx, int64(status.DesiredNumberScheduled))
	if !equality.Semantic.DeepEqual(&status, &set.Status) {
		if err := d.DaemonSets.UpdateStatus(ctx, set, func(live *appsv1.DaemonSet) { live.Status = status }); err != nil {
			return 0, err
		}
	}
	return f.alarm.Wait, cmp.Or(failure, d.historian.prune(ctx, f.expiredRevisions()))
}

// isUpdated goes by either label, as a cluster does. So a DaemonSet that was deleted without its Pods,
// and created again, keeps those of its first generation whatever their template.
func (f *fleet) isUpdated(pod *corev1.Pod) bool {
	const hashLabel = appsv1.DefaultDaemonSetUniqueLabelKey
	generation := f.model.Labels[templateGenerationLabel]
	return pod.Labels[hashLabel] == f.model.Labels[hashLabel] ||
		(generation != "" && pod.Labels[templateGenerationLabel] == generation)
}

func (f *fleet) isAvailable(pod *corev1.Pod) bool {
	return f.alarm.IsAvailable(pod, f.set.Spec.MinReadySeconds)
}

// status judges each Node by its oldest Pod.
func (f *fleet) status() appsv1.DaemonSetStatus {
	status := appsv1.DaemonSetStatus{
		ObservedGeneration: f.set.Generation, CollisionCount: f.collisions, Conditions: f.set.Status.Conditions,
	}
	for _, p := range f.posts {
		if p.wanted {
			status.DesiredNumberScheduled++
		}
		if len(p.pods) == 0 {
			continue
		}
		if !p.wanted {
			status.NumberMisscheduled++
			continue
		}
		status.CurrentNumberScheduled++
		if podstatus.IsReady(p.pods[0]) {
			status.NumberReady++
		}
		if f.isAvailable(p.pods[0]) {
			status.NumberAvailable++
		}
		if f.isUpdated(p.pods[0]) {
			status.UpdatedNumberScheduled++
		}
	}
	status.NumberUnavailable = status.DesiredNumberScheduled - status.NumberAvailable
	return status
}

// expiredRevisions returns the revisions beyond the history limit. Those that are in use count, but stay.
func (f *fleet) expiredRevisions() []*appsv1.ControllerRevision {
	excess := len(f.earlier) - int(*f.set.Spec.RevisionHistoryLimit)
	if excess <= 0 {
		return nil
	}
	inUse := sets.New[string]()
	for _, pod := range f.pods {
		inUse.Insert(pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey])
	}
	unused := slices.DeleteFunc(slices.Clone(f.earlier), func(revision *appsv1.ControllerRevision) bool {
		return inUse.Has(revision.Labels[appsv1.DefaultDaemonSetUniqueLabelKey])
	})
	return unused[:min(len(unused), excess)]
}
