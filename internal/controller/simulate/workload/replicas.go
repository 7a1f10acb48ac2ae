package workload

import (
	"context"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/podstatus"
)

// replicator keeps a number of identical Pods, for a ReplicaSet or a ReplicationController.
type replicator[T cluster.Object] struct {
	owned.Relation[T, *corev1.Pod]
	pods owned.Pods
	// read and setStatus convert between an owner and the fields of a ReplicaSet.
	read      func(owner T) (*appsv1.ReplicaSetSpec, *appsv1.ReplicaSetStatus)
	setStatus func(owner T, status appsv1.ReplicaSetStatus)
	// countsTerminating is set if the status has terminatingReplicas.
	countsTerminating bool
}

func (r *replicator[T]) register(purpose string) {
	r.Dependents, r.Inert = r.Cluster.Pods, podstatus.HasEnded
	loop := r.Cluster.Loop(purpose, r.reconcile)
	r.Owners.Feed(loop)
	r.Feed(loop)
}

func (r *replicator[T]) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	var none T
	owner := r.Owners.Get(key)
	if owner == none {
		return 0, nil
	}
	pods, err := r.Claim(ctx, owner)
	if err != nil {
		return 0, err
	}
	spec, before := r.read(owner)
	alarm := owned.NewAlarm()
	status := r.count(spec, pods, alarm)
	status.ObservedGeneration = owner.GetGeneration()

	var failure error
	var reason string
	switch lacking := int(*spec.Replicas - status.Replicas); {
	case owner.GetDeletionTimestamp() != nil:
	case lacking > 0:
		pod := owned.NewPod(&spec.Template, key.Namespace, r.Owners.ControllerRef(owner))
		count := min(lacking, r.pods.Room(owner, pods, alarm))
		reason, failure = "FailedCreate", r.pods.CreateCopies(ctx, owner, pod, count)
	case lacking < 0:
		reason, failure = "FailedDelete", r.pods.Delete(ctx, owner, r.surplus(owner, pods, -lacking))
	}
	status.Conditions = withReplicaFailure(before.Conditions, reason, failure, alarm.Timestamp())
	if !equality.Semantic.DeepEqual(&status, before) {
		if err := r.Owners.UpdateStatus(ctx, owner, func(live T) { r.setStatus(live, status) }); err != nil {
			return 0, err
		}
	}
	return alarm.Wait, failure
}

func (r *replicator[T]) count(spec *appsv1.ReplicaSetSpec, pods []*corev1.Pod, alarm *owned.Alarm) appsv1.ReplicaSetStatus {
	var status appsv1.ReplicaSetStatus
	var terminating int32
	for _, pod := range pods {
		if owned.IsTerminating(pod) {
			terminating++
		}
		if !owned.IsActive(pod) {
			continue
		}
		status.Replicas++
		if hasLabels(pod, spec.Template.Labels) {
			status.FullyLabeledReplicas++
		}
		if podstatus.IsReady(pod) {
			status.ReadyReplicas++
		}
		if alarm.IsAvailable(pod, spec.MinReadySeconds) {
			status.AvailableReplicas++
		}
	}
	if r.countsTerminating {
		status.TerminatingReplicas = &terminating
	}
	return status
}

func hasLabels(pod *corev1.Pod, wanted map[string]string) bool {
	for key, value := range wanted {
		if actual, has := pod.Labels[key]; !has || actual != value {
			return false
		}
	}
	return true
}

// surplus chooses the Pods to delete. It prefers a low deletion cost, and then a Node with many Pods of the workload.
func (r *replicator[T]) surplus(owner T, pods []*corev1.Pod, count int) []*corev1.Pod {
	active := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !owned.IsActive(pod) })
	if count == len(active) {
		return active
	}
	perNode := map[string]int64{}
	if parent := owned.ControllerOf(r.Cluster.Deployments, owner); parent != nil {
		for _, sibling := range r.Cluster.ReplicaSets.ControlledBy(parent) {
			for _, pod := range r.Cluster.Pods.ControlledBy(sibling) {
				if owned.IsActive(pod) {
					perNode[pod.Spec.NodeName]++
				}
			}
		}
	}
	owned.SortForDeletion(active, func(pod *corev1.Pod) (cost, crowding int64) {
		if text, has := pod.Annotations[corev1.PodDeletionCost]; has {
			cost, _ = strconv.ParseInt(text, 10, 32) // validation has refused other values
		}
		return cost, -perNode[pod.Spec.NodeName]
	})
	return active[:count]
}

// withReplicaFailure adds or removes the ReplicaFailure condition. The first message stays, because each refusal
// names another Pod, and a status that changed with every attempt would queue the next one at once.
func withReplicaFailure(
	conditions []appsv1.ReplicaSetCondition, reason string, failure error, now metav1.Time,
) []appsv1.ReplicaSetCondition {
	conditions = slices.Clone(conditions)
	switch {
	case failure == nil:
		return slices.DeleteFunc(conditions, isReplicaFailure)
	case slices.ContainsFunc(conditions, isReplicaFailure):
		return conditions
	}
	return append(conditions, appsv1.ReplicaSetCondition{
		Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue,
		Reason: reason, Message: failure.Error(), LastTransitionTime: now,
	})
}

func isReplicaFailure(c appsv1.ReplicaSetCondition) bool {
	return c.Type == appsv1.ReplicaSetReplicaFailure
}
