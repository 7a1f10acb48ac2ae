package apps

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func replicaSet(define.Environment) define.Behavior[appsv1.ReplicaSet] {
	view := func(r *appsv1.ReplicaSet) workloads.Workload {
		return workloads.Workload{
			Replicas:        &r.Spec.Replicas,
			StatusReplicas:  r.Status.Replicas,
			Selector:        r.Spec.Selector,
			Template:        &r.Spec.Template,
			MinReadySeconds: r.Spec.MinReadySeconds,
		}
	}
	return define.Behavior[appsv1.ReplicaSet]{
		Generation: true,
		Scaling:    workloads.Scaling(appsv1.SchemeGroupVersion, view),
		Columns:    workloads.ReplicaColumns(view, func(r *appsv1.ReplicaSet) int32 { return r.Status.ReadyReplicas }),
		Defaults: func(r *appsv1.ReplicaSet) {
			pods.DefaultSpec(&r.Spec.Template.Spec)
			define.OrNew(&r.Spec.Replicas, 1)
		},
		Validate: func(_ context.Context, check *define.Checker, r, old *appsv1.ReplicaSet) {
			workloads.Validate(check.At("spec"), "deployment", view(r), workloads.SelectorOf(old, view))
		},
		Warnings: workloads.WithNameWarning(workloads.TemplateWarnings(view)),
		ValidateStatus: func(_ context.Context, check *define.Checker, r, _ *appsv1.ReplicaSet) {
			check, status := check.At("status"), &r.Status
			workloads.ValidateReplicaCounts(check, status.Replicas, status.ReadyReplicas, status.AvailableReplicas)
			workloads.ValidateSomeReplicas(check.At("fullyLabeledReplicas"), status.FullyLabeledReplicas, status.Replicas)
			define.NonNegative(check.At("terminatingReplicas"), status.TerminatingReplicas)
			define.NonNegative(check.At("observedGeneration"), &status.ObservedGeneration)
		},
	}
}
