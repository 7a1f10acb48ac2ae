package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/podstatus"
)

// deployments moves the Pods of each Deployment to the ReplicaSet that has its template.
type deployments struct {
	*cluster.Cluster
	relation          owned.Relation[*appsv1.Deployment, *appsv1.ReplicaSet]
	events            cluster.Reporter
	countsTerminating bool
}

func registerDeployments(c *cluster.Cluster) {
	d := &deployments{
		Cluster: c, events: c.Reporter("deployment-controller"),
		relation: owned.Relation[*appsv1.Deployment, *appsv1.ReplicaSet]{
			Cluster: c, Owners: c.Deployments, Dependents: c.ReplicaSets,
			Selects: func(d *appsv1.Deployment, set *appsv1.ReplicaSet) bool {
				return labelmatch.Selects(d.Spec.Selector, set.Labels)
			},
		},
		countsTerminating: c.Catalog.API().Enabled(terminatingReplicasGate),
	}
	loop := c.Loop("simulate a Deployment", d.reconcile)
	c.Deployments.Feed(loop)
	d.relation.Feed(loop)
	// The Recreate strategy waits for the old Pods to stop, which no ReplicaSet's status shows.
	c.Pods.OnChange(func(old, now *corev1.Pod) {
		if old == nil || (now != nil && !podstatus.HasEnded(now) && len(now.OwnerReferences) >= len(old.OwnerReferences)) {
			return
		}
		if set := owned.ControllerOf(c.ReplicaSets, old); set != nil {
			if owner := owned.ControllerOf(c.Deployments, set); owner != nil && !rolls(owner) {
				loop.Add(cluster.KeyOf(owner))
			}
		}
	})
}

func rolls(d *appsv1.Deployment) bool {
	return d.Spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType
}

// rollout is one pass over a Deployment.
type rollout struct {
	*deployments
	deployment *appsv1.Deployment
	alarm      *owned.Alarm
	// replicas is how many Pods are wanted. Up to surge more may exist, and up to unavailable fewer be available.
	replicas, surge, unavailable int64
	// sets are the pass's own shallow copies of the ReplicaSets, oldest first. They show what it has written.
	sets []*appsv1.ReplicaSet
	// current is the one among them that has the Deployment's template, if any has.
	current *appsv1.ReplicaSet
	// status is the one to be written.
	status appsv1.DeploymentStatus
}

func (d *deployments) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	deployment := d.Deployments.Get(key)
	if deployment == nil {
		return 0, nil
	}
	sets, err := d.relation.Claim(ctx, deployment)
	if err != nil {
		return 0, err
	}
	r := d.newRollout(deployment, sets)
	failure := r.advance(ctx)
	err = r.writeStatus(ctx)
	return r.alarm.Wait, cmp.Or(failure, err)
}

func (d *deployments) newRollout(deployment *appsv1.Deployment, sets []*appsv1.ReplicaSet) *rollout {
	r := &rollout{
		deployments: d, deployment: deployment, alarm: owned.NewAlarm(),
		replicas: int64(*deployment.Spec.Replicas), status: *deployment.Status.DeepCopy(),
	}
	if limits := deployment.Spec.Strategy.RollingUpdate; limits != nil && rolls(deployment) {
		r.surge = share(limits.MaxSurge, r.replicas, roundUp)
		r.unavailable = share(limits.MaxUnavailable, r.replicas, roundDown)
		if r.surge == 0 {
			r.unavailable = max(r.unavailable, 1) // rounding must not leave a rollout without room to move
		}
		r.unavailable = min(r.unavailable, r.replicas)
	}
	slices.SortFunc(sets, func(a, b *appsv1.ReplicaSet) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
			cmp.Compare(firstRevisionOf(a), firstRevisionOf(b)), cmp.Compare(a.Name, b.Name))
	})
	for _, set := range sets {
		own := new(*set)
		r.sets = append(r.sets, own)
		if r.current == nil && hasTemplate(own, deployment) {
			r.current = own
		}
	}
	return r
}

// advance takes the next step, and works out the status. After a failure that has only the conditions which tell of it.
func (r *rollout) advance(ctx context.Context) error {
	if r.deployment.DeletionTimestamp != nil {
		r.count()
		return nil
	}
	r.notePause()
	if err := r.refreshCurrent(ctx); err != nil {
		return err
	}
	paused := r.deployment.Spec.Paused
	rescales := paused || r.wasRescaled()
	step := r.recreate
	if rescales {
		step = r.rescale
	} else if rolls(r.deployment) {
		step = r.roll
	}
	if err := step(ctx); err != nil {
		return err
	}
	r.count()
	if !rescales {
		r.noteProgress()
		r.noteReplicaFailure()
	}
	if paused || r.isComplete() {
		return r.pruneHistory(ctx)
	}
	return nil
}

// old returns the ReplicaSets of other templates, oldest first.
func (r *rollout) old() []*appsv1.ReplicaSet {
	return slices.DeleteFunc(slices.Clone(r.sets), func(set *appsv1.ReplicaSet) bool { return set == r.current })
}

// active returns the ReplicaSets that are to have Pods, oldest first.
func (r *rollout) active() []*appsv1.ReplicaSet {
	return slices.DeleteFunc(slices.Clone(r.sets), func(set *appsv1.ReplicaSet) bool { return sizeOf(set) == 0 })
}

func sizeOf(set *appsv1.ReplicaSet) int64 { return int64(*set.Spec.Replicas) }

// availableIn leaves out the Pods that a ReplicaSet has yet to delete.
func availableIn(set *appsv1.ReplicaSet) int64 {
	return min(int64(set.Status.AvailableReplicas), sizeOf(set))
}

func sum(sets []*appsv1.ReplicaSet, of func(*appsv1.ReplicaSet) int64) (total int64) {
	for _, set := range sets {
		total += of(set)
	}
	return total
}
