package apps

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
	"github.com/coracle/coracle/internal/release"
)

func statefulSet(env define.Environment) define.Behavior[appsv1.StatefulSet] {
	view := func(s *appsv1.StatefulSet) workloads.Workload {
		return workloads.Workload{
			Replicas:        &s.Spec.Replicas,
			StatusReplicas:  s.Status.Replicas,
			Selector:        s.Spec.Selector,
			Template:        &s.Spec.Template,
			MinReadySeconds: s.Spec.MinReadySeconds,
		}
	}
	columns := workloads.Columns(
		view,
		define.TextColumn("Ready", func(s *appsv1.StatefulSet) string {
			return fmt.Sprintf("%d/%d", s.Status.ReadyReplicas, *s.Spec.Replicas)
		}),
	)
	return define.Behavior[appsv1.StatefulSet]{
		ValidateName: metavalidation.NameIsDNSLabel,
		Generation:   true,
		Scaling:      workloads.Scaling(appsv1.SchemeGroupVersion, view),
		Defaults:     func(s *appsv1.StatefulSet) { defaultStatefulSet(s, env.API) },
		Columns:      columns[:len(columns)-1], // all but the selector
		Validate: func(_ context.Context, check *define.Checker, s, old *appsv1.StatefulSet) {
			w := view(s)
			w.Template = withClaimVolumes(s)
			workloads.Validate(check.At("spec"), "statefulset", w, nil)
			validateStatefulSet(check.At("spec"), &s.Spec, old)
		},
		Warnings: func(s, old *appsv1.StatefulSet) []string {
			return append(workloads.TemplateWarnings(view)(s, old), statefulSetWarnings(s, old)...)
		},
		ValidateStatus: validateStatefulSetStatus,
	}
}

func defaultStatefulSet(s *appsv1.StatefulSet, api release.API) {
	spec := &s.Spec
	pods.DefaultSpec(&spec.Template.Spec)
	define.OrNew(&spec.Replicas, 1)
	define.OrNew(&spec.RevisionHistoryLimit, defaultRevisionHistoryLimit)
	define.OrDefault(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		define.OrNew(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	rolling := spec.UpdateStrategy.RollingUpdate
	if rolling != nil && spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		define.OrNew(&rolling.Partition, 0)
		if api.Enabled("MaxUnavailableStatefulSet") {
			define.OrNew(&rolling.MaxUnavailable, intstr.FromInt32(1))
		}
	}
	retention := define.OrNew(&spec.PersistentVolumeClaimRetentionPolicy,
		appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	define.OrDefault(&retention.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	define.OrDefault(&retention.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		persistentvolumes.DefaultClaim(&spec.VolumeClaimTemplates[i])
		spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

func statefulSetWarnings(s, old *appsv1.StatefulSet) (warnings []string) {
	for i := range s.Spec.VolumeClaimTemplates {
		path := field.NewPath("spec", "volumeClaimTemplates").Index(i)
		if old != nil {
			path = path.Child("Spec") // as kube-apiserver has it
		}
		warnings = append(warnings, persistentvolumes.ClaimSpecWarnings(path, &s.Spec.VolumeClaimTemplates[i].Spec)...)
	}
	if *s.Spec.RevisionHistoryLimit < 0 {
		warnings = append(warnings,
			"spec.revisionHistoryLimit: a negative value retains all historical revisions; a value >= 0 is recommended")
	}
	return warnings
}
