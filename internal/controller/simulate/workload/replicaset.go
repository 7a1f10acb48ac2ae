package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/labelmatch"
)

// terminatingReplicasGate guards the field terminatingReplicas of ReplicaSets and Deployments.
const terminatingReplicasGate = "DeploymentReplicaSetTerminatingReplicas"

func registerReplicaSets(c *cluster.Cluster) {
	r := &replicator[*appsv1.ReplicaSet]{
		Relation: owned.Relation[*appsv1.ReplicaSet, *corev1.Pod]{
			Cluster: c, Owners: c.ReplicaSets,
			Selects: func(set *appsv1.ReplicaSet, pod *corev1.Pod) bool {
				return labelmatch.Selects(set.Spec.Selector, pod.Labels)
			},
		},
		pods: owned.NewPods(c, "replicaset-controller"),
		read: func(set *appsv1.ReplicaSet) (*appsv1.ReplicaSetSpec, *appsv1.ReplicaSetStatus) {
			return &set.Spec, &set.Status
		},
		setStatus:         func(set *appsv1.ReplicaSet, status appsv1.ReplicaSetStatus) { set.Status = status },
		countsTerminating: c.Catalog.API().Enabled(terminatingReplicasGate),
	}
	r.register("simulate a ReplicaSet")
}

func registerReplicationControllers(c *cluster.Cluster) {
	r := &replicator[*corev1.ReplicationController]{
		Relation: owned.Relation[*corev1.ReplicationController, *corev1.Pod]{
			Cluster: c, Owners: c.ReplicationControllers,
			Selects: func(rc *corev1.ReplicationController, pod *corev1.Pod) bool { return hasLabels(pod, rc.Spec.Selector) },
		},
		pods: owned.NewPods(c, "replication-controller"),
		read: asReplicaSet, setStatus: setReplicationControllerStatus,
	}
	r.register("simulate a ReplicationController")
}

func asReplicaSet(rc *corev1.ReplicationController) (*appsv1.ReplicaSetSpec, *appsv1.ReplicaSetStatus) {
	status := &appsv1.ReplicaSetStatus{
		Replicas: rc.Status.Replicas, FullyLabeledReplicas: rc.Status.FullyLabeledReplicas,
		ReadyReplicas: rc.Status.ReadyReplicas, AvailableReplicas: rc.Status.AvailableReplicas,
		ObservedGeneration: rc.Status.ObservedGeneration,
	}
	for _, c := range rc.Status.Conditions {
		status.Conditions = append(status.Conditions, appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetConditionType(c.Type), Status: c.Status,
			Reason: c.Reason, Message: c.Message, LastTransitionTime: c.LastTransitionTime,
		})
	}
	spec := &appsv1.ReplicaSetSpec{
		Replicas: rc.Spec.Replicas, MinReadySeconds: rc.Spec.MinReadySeconds, Template: *rc.Spec.Template,
	}
	return spec, status
}

func setReplicationControllerStatus(rc *corev1.ReplicationController, status appsv1.ReplicaSetStatus) {
	rc.Status = corev1.ReplicationControllerStatus{
		Replicas: status.Replicas, FullyLabeledReplicas: status.FullyLabeledReplicas,
		ReadyReplicas: status.ReadyReplicas, AvailableReplicas: status.AvailableReplicas,
		ObservedGeneration: status.ObservedGeneration,
	}
	for _, c := range status.Conditions {
		rc.Status.Conditions = append(rc.Status.Conditions, corev1.ReplicationControllerCondition{
			Type: corev1.ReplicationControllerConditionType(c.Type), Status: c.Status,
			Reason: c.Reason, Message: c.Message, LastTransitionTime: c.LastTransitionTime,
		})
	}
}
