package apps

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func deployment(define.Environment) define.Behavior[appsv1.Deployment] {
	view := func(d *appsv1.Deployment) workloads.Workload {
		return workloads.Workload{
			Replicas:        &d.Spec.Replicas,
			StatusReplicas:  d.Status.Replicas,
			Selector:        d.Spec.Selector,
			Template:        &d.Spec.Template,
			MinReadySeconds: d.Spec.MinReadySeconds,
		}
	}
	return define.Behavior[appsv1.Deployment]{
		Scaling:       workloads.Scaling(appsv1.SchemeGroupVersion, view),
		StatusIgnores: []string{"metadata.labels"},
		// A change of annotations raises the generation too, because they are copied to the ReplicaSets.
		Generation: true,
		SpecOf:     func(d *appsv1.Deployment) any { return []any{d.Spec, d.Annotations} },
		Defaults: func(d *appsv1.Deployment) {
			pods.DefaultSpec(&d.Spec.Template.Spec)
			define.OrNew(&d.Spec.Replicas, 1)
			define.OrNew(&d.Spec.RevisionHistoryLimit, defaultRevisionHistoryLimit)
			define.OrNew(&d.Spec.ProgressDeadlineSeconds, 600)
			define.OrDefault(&d.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
			if d.Spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
				rolling := define.OrNew(&d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
				define.OrNew(&rolling.MaxUnavailable, intstr.FromString("25%"))
				define.OrNew(&rolling.MaxSurge, intstr.FromString("25%"))
			}
		},
		Validate: func(_ context.Context, check *define.Checker, d, old *appsv1.Deployment) {
			workloads.Validate(check.At("spec"), "deployment", view(d), workloads.SelectorOf(old, view))
			validateRollout(check.At("spec"), &d.Spec)
		},
		PrepareStatus: func(d, old *appsv1.Deployment) { d.Labels = old.Labels },
		ValidateStatus: func(_ context.Context, check *define.Checker, d, _ *appsv1.Deployment) {
			validateReplicaCounts(check, d.Status.Replicas, d.Status.ReadyReplicas,
				d.Status.AvailableReplicas, map[string]int32{"updatedReplicas": d.Status.UpdatedReplicas})
		},
		Columns: workloads.Columns(
			view,
			define.TextColumn("Ready", func(d *appsv1.Deployment) string {
				return fmt.Sprintf("%d/%d", d.Status.ReadyReplicas, *d.Spec.Replicas)
			}),
			define.IntColumn("Up-to-date",
				func(d *appsv1.Deployment) int32 { return d.Status.UpdatedReplicas }).WithType("string"),
			define.IntColumn("Available", func(d *appsv1.Deployment) int32 {
				return d.Status.AvailableReplicas
			}).WithType("string"),
		),
	}
}

func validateRollout(check *define.Checker, spec *appsv1.DeploymentSpec) {
	define.NonNegative(check.At("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	if *spec.ProgressDeadlineSeconds <= spec.MinReadySeconds {
		check.At("progressDeadlineSeconds").Invalid(*spec.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
	}
	rolling, at := spec.Strategy.RollingUpdate, check.At("strategy", "rollingUpdate")
	switch spec.Strategy.Type {
	case appsv1.RecreateDeploymentStrategyType:
		if rolling != nil {
			at.Forbidden("may not be specified when strategy `type` is 'Recreate'")
		}
	case appsv1.RollingUpdateDeploymentStrategyType:
		unavailable := at.At("maxUnavailable").IntOrPercent(rolling.MaxUnavailable, true)
		surge := at.At("maxSurge").IntOrPercent(rolling.MaxSurge, false)
		if unavailable == 0 && surge == 0 {
			at.At("maxUnavailable").Invalid(rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		}
	default:
		define.OneOf(check.At("strategy"), spec.Strategy.Type,
			appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
	}
}
