package apps

import (
	"context"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

// templateGeneration is the annotation that counts a DaemonSet's templates.
const templateGeneration = appsv1.DeprecatedTemplateGeneration

func daemonSet(define.Environment) define.Behavior[appsv1.DaemonSet] {
	type set = appsv1.DaemonSet
	view := func(d *set) workloads.Workload {
		return workloads.Workload{
			Selector:        d.Spec.Selector,
			Template:        &d.Spec.Template,
			MinReadySeconds: d.Spec.MinReadySeconds,
		}
	}
	return define.Behavior[set]{
		Generation: true,
		Defaults:   defaultDaemonSet,
		Prepare:    countTemplates,
		Validate: func(_ context.Context, check *define.Checker, d, old *set) {
			workloads.Validate(check.At("spec"), "daemonset", view(d), workloads.SelectorOf(old, view))
			define.NonNegative(check.At("spec", "revisionHistoryLimit"), d.Spec.RevisionHistoryLimit)
			validateDaemonSetStrategy(check.At("spec", "updateStrategy"), d.Spec.UpdateStrategy)
		},
		Warnings: func(d, old *set) []string {
			if old != nil && d.Annotations[templateGeneration] == old.Annotations[templateGeneration] {
				return nil
			}
			return workloads.TemplateWarnings(view)(d, old)
		},
		PrepareStatus: func(d, old *set) {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, templateGeneration, old.Annotations[templateGeneration])
		},
		ValidateStatus: validateDaemonSetStatus,
		Columns: workloads.Columns(
			view,
			define.IntColumn("Desired", func(d *set) int32 { return d.Status.DesiredNumberScheduled }),
			define.IntColumn("Current", func(d *set) int32 { return d.Status.CurrentNumberScheduled }),
			define.IntColumn("Ready", func(d *set) int32 { return d.Status.NumberReady }),
			define.IntColumn("Up-to-date", func(d *set) int32 { return d.Status.UpdatedNumberScheduled }),
			define.IntColumn("Available", func(d *set) int32 { return d.Status.NumberAvailable }),
			define.TextColumn("Node Selector", func(d *set) string {
				return labels.FormatLabels(d.Spec.Template.Spec.NodeSelector)
			}),
		),
	}
}

func defaultDaemonSet(d *appsv1.DaemonSet) {
	pods.DefaultSpec(&d.Spec.Template.Spec)
	define.OrNew(&d.Spec.RevisionHistoryLimit, defaultRevisionHistoryLimit)
	strategy := &d.Spec.UpdateStrategy
	define.OrDefault(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		rolling := define.OrNew(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		define.OrNew(&rolling.MaxUnavailable, intstr.FromInt32(1))
		define.OrNew(&rolling.MaxSurge, intstr.FromInt32(0))
	}
	// The annotation is there before managedFields are computed, so that the writer owns it.
	if !metav1.HasAnnotation(d.ObjectMeta, templateGeneration) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, templateGeneration, "0")
	}
}

// countTemplates sets templateGeneration. A client may choose only its first value.
func countTemplates(_ context.Context, d, old *appsv1.DaemonSet, _ user.Info) error {
	generation, err := parseAnnotation(templateGeneration, d.Annotations[templateGeneration])
	if err != nil && (old == nil || d.Annotations[templateGeneration] != old.Annotations[templateGeneration]) {
		return err
	}
	generation = max(1, generation)
	if old != nil {
		generation, _ = parseAnnotation(templateGeneration, old.Annotations[templateGeneration])
		if !define.Equal(d.Spec.Template, old.Spec.Template) {
			generation++
		}
	}
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, templateGeneration, strconv.FormatInt(generation, 10))
	return nil
}

func validateDaemonSetStrategy(check *define.Checker, strategy appsv1.DaemonSetUpdateStrategy) {
	define.OneOf(check, strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
	if strategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return
	}
	unavailable, surge := check.At("rollingUpdate", "maxUnavailable"), check.At("rollingUpdate", "maxSurge")
	fewer := unavailable.IntOrPercent(strategy.RollingUpdate.MaxUnavailable, true)
	more := surge.IntOrPercent(strategy.RollingUpdate.MaxSurge, true)
	switch {
	case fewer == 0 && more == 0:
		unavailable.Required("cannot be 0 when maxSurge is 0")
	case fewer != 0 && more != 0:
		surge.Invalid(strategy.RollingUpdate.MaxSurge, "may not be set when maxUnavailable is non-zero")
	}
}

func validateDaemonSetStatus(_ context.Context, check *define.Checker, d, old *appsv1.DaemonSet) {
	check, status := check.At("status"), &d.Status
	define.NonNegative(check.At("currentNumberScheduled"), &status.CurrentNumberScheduled)
	define.NonNegative(check.At("numberMisscheduled"), &status.NumberMisscheduled)
	define.NonNegative(check.At("desiredNumberScheduled"), &status.DesiredNumberScheduled)
	define.NonNegative(check.At("numberReady"), &status.NumberReady)
	define.NonNegative(check.At("observedGeneration"), &status.ObservedGeneration)
	define.NonNegative(check.At("updatedNumberScheduled"), &status.UpdatedNumberScheduled)
	define.NonNegative(check.At("numberAvailable"), &status.NumberAvailable)
	define.NonNegative(check.At("numberUnavailable"), &status.NumberUnavailable)
	validateCollisionCount(check, status.CollisionCount, old.Status.CollisionCount)
}
