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
		Prepare:    setTemplateGeneration,
		Defaults: func(d *set) {
			pods.DefaultSpec(&d.Spec.Template.Spec)
			define.OrNew(&d.Spec.RevisionHistoryLimit, defaultRevisionHistoryLimit)
			strategy := &d.Spec.UpdateStrategy
			define.OrDefault(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
			if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
				rolling := define.OrNew(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
				define.OrNew(&rolling.MaxUnavailable, intstr.FromInt32(1))
				define.OrNew(&rolling.MaxSurge, intstr.FromInt32(0))
			}
		},
		Validate: func(_ context.Context, check *define.Checker, d, old *set) {
			workloads.Validate(check.At("spec"), "daemonset", view(d), workloads.SelectorOf(old, view))
			strategy, at := d.Spec.UpdateStrategy, check.At("spec", "updateStrategy")
			define.OneOf(at, strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType,
				appsv1.OnDeleteDaemonSetStrategyType)
			if strategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
				return
			}
			unavailable, surge := at.At("rollingUpdate", "maxUnavailable"), at.At("rollingUpdate", "maxSurge")
			fewer := unavailable.IntOrPercent(strategy.RollingUpdate.MaxUnavailable, true)
			more := surge.IntOrPercent(strategy.RollingUpdate.MaxSurge, true)
			switch {
			case fewer == 0 && more == 0:
				unavailable.Required("cannot be 0 when maxSurge is 0")
			case fewer != 0 && more != 0:
				surge.Invalid(strategy.RollingUpdate.MaxSurge, "may not be set when maxUnavailable is non-zero")
			}
		},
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

// setTemplateGeneration keeps the annotation that counts a DaemonSet's templates.
func setTemplateGeneration(_ context.Context, d, old *appsv1.DaemonSet, _ user.Info) error {
	generation := 1
	if old != nil {
		generation, _ = strconv.Atoi(old.Annotations[appsv1.DeprecatedTemplateGeneration])
		if !define.Equal(d.Spec.Template, old.Spec.Template) {
			generation++
		}
	}
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(generation))
	return nil
}
