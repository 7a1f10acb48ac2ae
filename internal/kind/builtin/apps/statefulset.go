package apps

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func statefulSet(define.Environment) define.Behavior[appsv1.StatefulSet] {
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
		Defaults:     defaultStatefulSet,
		Columns:      columns[:len(columns)-1],
		Validate: func(_ context.Context, check *define.Checker, s, old *appsv1.StatefulSet) {
			w := view(s)
			w.Template = withClaimVolumes(s)
			workloads.Validate(check.At("spec"), "statefulset", w, nil)
			validateStatefulSet(check.At("spec"), &s.Spec, old)
		},
		ValidateStatus: func(_ context.Context, check *define.Checker, s, _ *appsv1.StatefulSet) {
			validateReplicaCounts(check, s.Status.Replicas, s.Status.ReadyReplicas, s.Status.AvailableReplicas,
				map[string]int32{
					"currentReplicas": s.Status.CurrentReplicas,
					"updatedReplicas": s.Status.UpdatedReplicas,
				})
		},
	}
}

func defaultStatefulSet(s *appsv1.StatefulSet) {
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

func validateStatefulSet(check *define.Checker, spec *appsv1.StatefulSetSpec, old *appsv1.StatefulSet) {
	policy := spec.PodManagementPolicy
	if policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		check.At("podManagementPolicy").Invalid(policy, "must be 'OrderedReady' or 'Parallel'")
	}
	switch strategy := spec.UpdateStrategy; {
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && strategy.RollingUpdate != nil:
		check.At("updateStrategy", "rollingUpdate").Invalid(strategy.RollingUpdate,
			"only allowed for updateStrategy 'RollingUpdate'")
	case strategy.Type != appsv1.OnDeleteStatefulSetStrategyType &&
		strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
		check.At("updateStrategy").Invalid(strategy, "must be 'RollingUpdate' or 'OnDelete'")
	}
	if old == nil {
		if spec.ServiceName != "" {
			check.At("serviceName").DNSLabel(spec.ServiceName)
		}
		for i := range spec.VolumeClaimTemplates {
			persistentvolumes.ValidateClaimSpec(check.At("volumeClaimTemplates").Index(i).At("spec"),
				&spec.VolumeClaimTemplates[i].Spec)
		}
		return
	}
	fixed := func(s *appsv1.StatefulSetSpec) any {
		return []any{s.Selector, s.VolumeClaimTemplates, s.ServiceName, s.PodManagementPolicy}
	}
	if !define.Equal(fixed(spec), fixed(&old.Spec)) {
		check.Forbidden(
			"updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', " +
				"'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	}
}

// withClaimVolumes returns a StatefulSet's template with the volumes that its claims add to each Pod.
func withClaimVolumes(s *appsv1.StatefulSet) *corev1.PodTemplateSpec {
	template := s.Spec.Template.DeepCopy()
	for _, claim := range s.Spec.VolumeClaimTemplates {
		template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool {
			return v.Name == claim.Name
		})
		template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: claim.Name})
	}
	return template
}
