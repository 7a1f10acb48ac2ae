package apps

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apiserver/pkg/authentication/user"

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
			if d.Annotations[appsv1.DeprecatedRollbackTo] == "" {
				delete(d.Annotations, appsv1.DeprecatedRollbackTo)
			}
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
		Prepare: func(_ context.Context, d, old *appsv1.Deployment, _ user.Info) error {
			if old != nil && old.Annotations[appsv1.DeprecatedRollbackTo] == d.Annotations[appsv1.DeprecatedRollbackTo] {
				return nil // it may have been stored unchecked
			}
			_, err := rollbackRevision(d)
			return err
		},
		Validate: func(_ context.Context, check *define.Checker, d, old *appsv1.Deployment) {
			workloads.Validate(check.At("spec"), "deployment", view(d), workloads.SelectorOf(old, view))
			validateRollout(check.At("spec"), &d.Spec)
			revision, _ := rollbackRevision(d)
			define.NonNegative(check.At("spec", "rollback", "version"), &revision)
		},
		Warnings:       workloads.WithNameWarning(workloads.TemplateWarnings(view)),
		PrepareStatus:  func(d, old *appsv1.Deployment) { d.Labels = old.Labels },
		ValidateStatus: validateDeploymentStatus,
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

func rollbackRevision(d *appsv1.Deployment) (int64, error) {
	return parseAnnotation(appsv1.DeprecatedRollbackTo, cmp.Or(d.Annotations[appsv1.DeprecatedRollbackTo], "0"))
}

func validateRollout(check *define.Checker, spec *appsv1.DeploymentSpec) {
	define.NonNegative(check.At("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	define.NonNegative(check.At("progressDeadlineSeconds"), spec.ProgressDeadlineSeconds)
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

func validateDeploymentStatus(_ context.Context, check *define.Checker, d, old *appsv1.Deployment) {
	check, status := check.At("status"), &d.Status
	workloads.ValidateReplicaCounts(check, status.Replicas, status.ReadyReplicas, status.AvailableReplicas)
	workloads.ValidateSomeReplicas(check.At("updatedReplicas"), status.UpdatedReplicas, status.Replicas)
	define.NonNegative(check.At("unavailableReplicas"), &status.UnavailableReplicas)
	define.NonNegative(check.At("terminatingReplicas"), status.TerminatingReplicas)
	define.NonNegative(check.At("observedGeneration"), &status.ObservedGeneration)
	validateCollisionCount(check, status.CollisionCount, old.Status.CollisionCount)
}
