package workload

import (
	"context"
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The reasons of the Progressing condition that later passes, and clients, act on.
const (
	reasonPaused   = "DeploymentPaused"
	reasonComplete = "NewReplicaSetAvailable"
	reasonTimedOut = "ProgressDeadlineExceeded"
)

// count adds up the statuses of the ReplicaSets.
func (r *rollout) count() {
	total := func(of func(*appsv1.ReplicaSetStatus) int32) int32 {
		return clamp(sum(r.sets, func(set *appsv1.ReplicaSet) int64 { return int64(of(&set.Status)) }))
	}
	status := &r.status
	status.ObservedGeneration = r.deployment.Generation
	status.Replicas = total(func(s *appsv1.ReplicaSetStatus) int32 { return s.Replicas })
	status.ReadyReplicas = total(func(s *appsv1.ReplicaSetStatus) int32 { return s.ReadyReplicas })
	status.AvailableReplicas = total(func(s *appsv1.ReplicaSetStatus) int32 { return s.AvailableReplicas })
	status.UnavailableReplicas = clamp(sum(r.sets, sizeOf) - int64(status.AvailableReplicas))
	status.UpdatedReplicas, status.TerminatingReplicas = 0, nil
	if r.current != nil {
		status.UpdatedReplicas = r.current.Status.Replicas
	}
	if r.countsTerminating {
		terminating := total(func(s *appsv1.ReplicaSetStatus) int32 { return ptr.Deref(s.TerminatingReplicas, 0) })
		status.TerminatingReplicas = &terminating
	}
	if int64(status.AvailableReplicas) >= r.replicas-r.unavailable {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue,
			"MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse,
			"MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
}

func (r *rollout) isComplete() bool {
	wanted, status := int32(r.replicas), &r.status
	return status.UpdatedReplicas == wanted && status.Replicas == wanted && status.AvailableReplicas == wanted
}

func (r *rollout) hasProgressed() bool {
	was, is := &r.deployment.Status, &r.status
	return is.UpdatedReplicas > was.UpdatedReplicas || is.Replicas-is.UpdatedReplicas < was.Replicas-was.UpdatedReplicas ||
		is.ReadyReplicas > was.ReadyReplicas || is.AvailableReplicas > was.AvailableReplicas
}

// hasDeadline reports whether progress is tracked. The largest deadline stands for none.
func (r *rollout) hasDeadline() bool {
	return ptr.Deref(r.deployment.Spec.ProgressDeadlineSeconds, math.MaxInt32) != math.MaxInt32
}

func (r *rollout) progressReason() string {
	if progressing := r.condition(appsv1.DeploymentProgressing); progressing != nil {
		return progressing.Reason
	}
	return ""
}

// notePause records a pause and its end, from which the deadline runs anew.
func (r *rollout) notePause() {
	switch reason := r.progressReason(); {
	case reason == reasonTimedOut:
	case r.deployment.Spec.Paused:
		r.setProgressing(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	case reason == reasonPaused:
		r.setProgressing(corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
	}
}

// noteProgress keeps the Progressing condition, whose lastUpdateTime is when the deadline began to run.
func (r *rollout) noteProgress() {
	if !r.hasDeadline() {
		r.removeCondition(appsv1.DeploymentProgressing)
		return
	}
	if r.progressReason() == reasonComplete && r.status.Replicas == r.status.UpdatedReplicas {
		return // Pods that come and go after a rollout are not a new one
	}
	subject := fmt.Sprintf("Deployment %q", r.deployment.Name)
	if r.current != nil {
		subject = fmt.Sprintf("ReplicaSet %q", r.current.Name)
	}
	if r.isComplete() {
		r.setProgressing(corev1.ConditionTrue, reasonComplete, subject+" has successfully progressed.")
		return
	}
	if r.hasProgressed() {
		r.replaceCondition(appsv1.DeploymentProgressing, corev1.ConditionTrue, "ReplicaSetUpdated", subject+" is progressing.")
	}
	progressing := r.condition(appsv1.DeploymentProgressing)
	if progressing == nil || progressing.Reason == reasonComplete || progressing.Reason == reasonTimedOut {
		return
	}
	// The timestamp has lost its fraction, so one more second makes sure that the whole deadline has passed.
	if r.alarm.Elapsed(progressing.LastUpdateTime, int64(*r.deployment.Spec.ProgressDeadlineSeconds)+1) {
		r.setProgressing(corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
	}
}

// noteReplicaFailure shows a ReplicaSet's failure on the Deployment, that of the current one before any other.
func (r *rollout) noteReplicaFailure() {
	for _, set := range append([]*appsv1.ReplicaSet{r.current}, r.sets...) {
		if set == nil {
			continue
		}
		if i := slices.IndexFunc(set.Status.Conditions, isReplicaFailure); i >= 0 {
			failure := set.Status.Conditions[i]
			r.setCondition(appsv1.DeploymentReplicaFailure, failure.Status, failure.Reason, failure.Message)
			return
		}
	}
	r.removeCondition(appsv1.DeploymentReplicaFailure)
}

func (r *rollout) condition(of appsv1.DeploymentConditionType) *appsv1.DeploymentCondition {
	for i := range r.status.Conditions {
		if r.status.Conditions[i].Type == of {
			return &r.status.Conditions[i]
		}
	}
	return nil
}

func (r *rollout) setProgressing(status corev1.ConditionStatus, reason, message string) {
	if r.hasDeadline() {
		r.setCondition(appsv1.DeploymentProgressing, status, reason, message)
	}
}

// setCondition leaves a condition as it is unless its status or its reason changes.
func (r *rollout) setCondition(of appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	if was := r.condition(of); was == nil || was.Status != status || was.Reason != reason {
		r.replaceCondition(of, status, reason, message)
	}
}

// replaceCondition puts the condition last, as a cluster does with the one that it has updated.
func (r *rollout) replaceCondition(of appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	now := r.alarm.Timestamp()
	next := appsv1.DeploymentCondition{
		Type: of, Status: status, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now,
	}
	if was := r.condition(of); was != nil && was.Status == status {
		next.LastTransitionTime = was.LastTransitionTime
	}
	r.removeCondition(of)
	r.status.Conditions = append(r.status.Conditions, next)
}

func (r *rollout) removeCondition(of appsv1.DeploymentConditionType) {
	r.status.Conditions = slices.DeleteFunc(r.status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == of
	})
}

// writeStatus also writes the Deployment's revision, since an annotation that comes with the status keeps the generation.
func (r *rollout) writeStatus(ctx context.Context) error {
	d := r.deployment
	revision := d.Annotations[revisionAnnotation]
	if r.current != nil {
		revision = r.current.Annotations[revisionAnnotation]
	}
	if revision == d.Annotations[revisionAnnotation] && equality.Semantic.DeepEqual(&r.status, &d.Status) {
		return nil
	}
	return r.Deployments.UpdateStatus(ctx, d, func(live *appsv1.Deployment) {
		live.Status = r.status
		if revision != "" {
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, revisionAnnotation, revision)
		}
	})
}
