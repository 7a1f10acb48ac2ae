package apps

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func validateStatefulSet(check *define.Checker, spec *appsv1.StatefulSetSpec, old *appsv1.StatefulSet) {
	policy := spec.PodManagementPolicy
	if policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		check.At("podManagementPolicy").Invalid(policy, "must be 'OrderedReady' or 'Parallel'")
	}
	validateStatefulSetStrategy(check.At("updateStrategy"), spec.UpdateStrategy)
	retention, at := spec.PersistentVolumeClaimRetentionPolicy, check.At("persistentVolumeClaimRetentionPolicy")
	retentions := []appsv1.PersistentVolumeClaimRetentionPolicyType{
		appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
	}
	define.OneOf(at.At("whenDeleted"), retention.WhenDeleted, retentions...)
	define.OneOf(at.At("whenScaled"), retention.WhenScaled, retentions...)
	if spec.Ordinals != nil {
		define.NonNegative(check.At("ordinals", "start"), &spec.Ordinals.Start)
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

func validateStatefulSetStrategy(check *define.Checker, strategy appsv1.StatefulSetUpdateStrategy) {
	rolling, at := strategy.RollingUpdate, check.At("rollingUpdate")
	recreates := strategy.Type == appsv1.RecreateStatefulSetStrategyType && check.API.Enabled("StatefulSetRecreateStrategy")
	switch {
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || recreates:
		if rolling != nil {
			at.Invalid(rolling, "only allowed for updateStrategy 'RollingUpdate'")
		}
	case strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
		check.Invalid(strategy, "must be 'RollingUpdate' or 'OnDelete'")
	case rolling != nil:
		define.NonNegative(at.At("partition"), rolling.Partition)
		if most := rolling.MaxUnavailable; most != nil && at.At("maxUnavailable").IntOrPercent(most, true) == 0 {
			at.At("maxUnavailable").Invalid(most, "cannot be 0")
		}
	}
}

// withClaimVolumes returns a StatefulSet's template as its Pods get it: with a volume for each claim,
// which replaces any of the same name.
func withClaimVolumes(s *appsv1.StatefulSet) *corev1.PodTemplateSpec {
	template := s.Spec.Template
	template.Spec.Volumes = nil
	claimed := map[string]bool{}
	for i := range s.Spec.VolumeClaimTemplates {
		name := s.Spec.VolumeClaimTemplates[i].Name
		if !claimed[name] {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		}
		claimed[name] = true
	}
	for _, volume := range s.Spec.Template.Spec.Volumes {
		if !claimed[volume.Name] {
			template.Spec.Volumes = append(template.Spec.Volumes, volume)
		}
	}
	return &template
}

func validateStatefulSetStatus(_ context.Context, check *define.Checker, s, old *appsv1.StatefulSet) {
	check, status := check.At("status"), &s.Status
	workloads.ValidateReplicaCounts(check, status.Replicas, status.ReadyReplicas, status.AvailableReplicas)
	workloads.ValidateSomeReplicas(check.At("currentReplicas"), status.CurrentReplicas, status.Replicas)
	workloads.ValidateSomeReplicas(check.At("updatedReplicas"), status.UpdatedReplicas, status.Replicas)
	define.NonNegative(check.At("observedGeneration"), &status.ObservedGeneration)
	validateCollisionCount(check, status.CollisionCount, old.Status.CollisionCount)
}
