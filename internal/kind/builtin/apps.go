package builtin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apiserver/pkg/authentication/user"
)

const keptRevisions = 10

func appsKinds() []row {
	named := func(resource, short string, scale bool) names {
		return names{version: appsv1.SchemeGroupVersion, resource: resource, short: []string{short}, categories: inAll(), namespaced: true, status: true, scale: scale}
	}
	replicaSets := named("replicasets", "rs", true)
	replicaSets.fields = map[string]string{"status.replicas": " 0"}
	return []row{
		define(named("deployments", "deploy", true), deployment), define(replicaSets, replicaSet),
		define(named("statefulsets", "sts", true), statefulSet), define(named("daemonsets", "ds", false), daemonSet),
		define(names{version: appsv1.SchemeGroupVersion, resource: "controllerrevisions", namespaced: true}, controllerRevision),
	}
}

func deployment(Environment) behavior[appsv1.Deployment] {
	view := func(d *appsv1.Deployment) workload {
		return workload{&d.Spec.Replicas, d.Status.Replicas, d.Spec.Selector, &d.Spec.Template, d.Spec.MinReadySeconds}
	}
	return behavior[appsv1.Deployment]{
		scaling: scalingOf(appsv1.SchemeGroupVersion, view), statusIgnores: []string{"metadata.labels"},
		// Its ReplicaSets copy its annotations, so they count too.
		generation: true, specOf: func(d *appsv1.Deployment) any { return []any{d.Spec, d.Annotations} },
		defaults: func(d *appsv1.Deployment) {
			defaultPodSpec(&d.Spec.Template.Spec)
			orNew(&d.Spec.Replicas, 1)
			orNew(&d.Spec.RevisionHistoryLimit, keptRevisions)
			orNew(&d.Spec.ProgressDeadlineSeconds, 600)
			if orDefault(&d.Spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); d.Spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
				rolling := orNew(&d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
				orNew(&rolling.MaxUnavailable, intstr.FromString("25%"))
				orNew(&rolling.MaxSurge, intstr.FromString("25%"))
			}
		},
		validate: func(_ context.Context, check *checker, d, old *appsv1.Deployment) {
			validateWorkload(check.at("spec"), "deployment", view(d), selectorOf(old, view))
			validateRollout(check.at("spec"), &d.Spec)
		},
		validateStatus: func(_ context.Context, check *checker, d, old *appsv1.Deployment) {
			d.Labels = old.Labels
			validateCounts(check, d.Status.Replicas, d.Status.ReadyReplicas, d.Status.AvailableReplicas, map[string]int32{"updatedReplicas": d.Status.UpdatedReplicas})
		},
		columns: workloadColumns(view,
			text("Ready", func(d *appsv1.Deployment) string {
				return fmt.Sprintf("%d/%d", d.Status.ReadyReplicas, *d.Spec.Replicas)
			}),
			count("Up-to-date", func(d *appsv1.Deployment) int32 { return d.Status.UpdatedReplicas }).typed("string"),
			count("Available", func(d *appsv1.Deployment) int32 { return d.Status.AvailableReplicas }).typed("string")),
	}
}

func validateRollout(check *checker, spec *appsv1.DeploymentSpec) {
	nonNegative(check.at("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	if *spec.ProgressDeadlineSeconds <= spec.MinReadySeconds {
		check.at("progressDeadlineSeconds").invalid(*spec.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
	}
	rolling, at := spec.Strategy.RollingUpdate, check.at("strategy", "rollingUpdate")
	switch spec.Strategy.Type {
	case appsv1.RecreateDeploymentStrategyType:
		if rolling != nil {
			at.forbidden("may not be specified when strategy `type` is 'Recreate'")
		}
	case appsv1.RollingUpdateDeploymentStrategyType:
		if at.at("maxUnavailable").amount(rolling.MaxUnavailable, true)|at.at("maxSurge").amount(rolling.MaxSurge, false) == 0 {
			at.at("maxUnavailable").invalid(rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		}
	default:
		oneOf(check.at("strategy"), spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
	}
}

// validateCounts checks that the numbers of a status fit together.
func validateCounts(check *checker, replicas, ready, available int32, parts map[string]int32) {
	check = check.at("status")
	nonNegative(check.at("replicas"), &replicas)
	parts["readyReplicas"], parts["availableReplicas"] = ready, available
	for name, value := range parts {
		if nonNegative(check.at(name), &value); value > replicas {
			check.at(name).invalid(value, "cannot be greater than status.replicas")
		}
	}
	if available > ready {
		check.at("availableReplicas").invalid(available, "cannot be greater than readyReplicas")
	}
}

func replicaSet(Environment) behavior[appsv1.ReplicaSet] {
	view := func(r *appsv1.ReplicaSet) workload {
		return workload{&r.Spec.Replicas, r.Status.Replicas, r.Spec.Selector, &r.Spec.Template, r.Spec.MinReadySeconds}
	}
	return behavior[appsv1.ReplicaSet]{
		generation: true, scaling: scalingOf(appsv1.SchemeGroupVersion, view),
		columns: replicaColumns(view, func(r *appsv1.ReplicaSet) int32 { return r.Status.ReadyReplicas }),
		defaults: func(r *appsv1.ReplicaSet) {
			defaultPodSpec(&r.Spec.Template.Spec)
			orNew(&r.Spec.Replicas, 1)
		},
		validate: func(_ context.Context, check *checker, r, old *appsv1.ReplicaSet) {
			validateWorkload(check.at("spec"), "deployment", view(r), selectorOf(old, view))
		},
		validateStatus: func(_ context.Context, check *checker, r, _ *appsv1.ReplicaSet) {
			validateCounts(check, r.Status.Replicas, r.Status.ReadyReplicas, r.Status.AvailableReplicas, map[string]int32{"fullyLabeledReplicas": r.Status.FullyLabeledReplicas})
		},
	}
}

func statefulSet(Environment) behavior[appsv1.StatefulSet] {
	view := func(s *appsv1.StatefulSet) workload {
		return workload{&s.Spec.Replicas, s.Status.Replicas, s.Spec.Selector, &s.Spec.Template, s.Spec.MinReadySeconds}
	}
	columns := workloadColumns(view, text("Ready", func(s *appsv1.StatefulSet) string {
		return fmt.Sprintf("%d/%d", s.Status.ReadyReplicas, *s.Spec.Replicas)
	}))
	return behavior[appsv1.StatefulSet]{
		name: metavalidation.NameIsDNSLabel, generation: true, scaling: scalingOf(appsv1.SchemeGroupVersion, view),
		defaults: defaultStatefulSet, columns: columns[:len(columns)-1],
		validate: func(_ context.Context, check *checker, s, old *appsv1.StatefulSet) {
			w := view(s)
			w.template = withClaimVolumes(s)
			validateWorkload(check.at("spec"), "statefulset", w, nil)
			validateStatefulSet(check.at("spec"), &s.Spec, old)
		},
		validateStatus: func(_ context.Context, check *checker, s, _ *appsv1.StatefulSet) {
			validateCounts(check, s.Status.Replicas, s.Status.ReadyReplicas, s.Status.AvailableReplicas,
				map[string]int32{"currentReplicas": s.Status.CurrentReplicas, "updatedReplicas": s.Status.UpdatedReplicas})
		},
	}
}

func defaultStatefulSet(s *appsv1.StatefulSet) {
	spec := &s.Spec
	defaultPodSpec(&spec.Template.Spec)
	orNew(&spec.Replicas, 1)
	orNew(&spec.RevisionHistoryLimit, keptRevisions)
	orDefault(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		orNew(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil && spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		orNew(&rolling.Partition, 0)
	}
	retention := orNew(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	orDefault(&retention.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	orDefault(&retention.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		defaultClaim(&spec.VolumeClaimTemplates[i])
		spec.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

func validateStatefulSet(check *checker, spec *appsv1.StatefulSetSpec, old *appsv1.StatefulSet) {
	if policy := spec.PodManagementPolicy; policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		check.at("podManagementPolicy").invalid(policy, "must be 'OrderedReady' or 'Parallel'")
	}
	switch strategy := spec.UpdateStrategy; {
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && strategy.RollingUpdate != nil:
		check.at("updateStrategy", "rollingUpdate").invalid(strategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'")
	case strategy.Type != appsv1.OnDeleteStatefulSetStrategyType && strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
		check.at("updateStrategy").invalid(strategy, "must be 'RollingUpdate' or 'OnDelete'")
	}
	if old == nil {
		if spec.ServiceName != "" {
			check.at("serviceName").label(spec.ServiceName)
		}
		for i := range spec.VolumeClaimTemplates {
			validateClaimSpec(check.at("volumeClaimTemplates").index(i).at("spec"), &spec.VolumeClaimTemplates[i].Spec)
		}
		return
	}
	fixed := func(s *appsv1.StatefulSetSpec) any {
		return []any{s.Selector, s.VolumeClaimTemplates, s.ServiceName, s.PodManagementPolicy}
	}
	if !same(fixed(spec), fixed(&old.Spec)) {
		check.forbidden("updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', " +
			"'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
	}
}

func daemonSet(Environment) behavior[appsv1.DaemonSet] {
	type set = appsv1.DaemonSet
	view := func(d *set) workload {
		return workload{selector: d.Spec.Selector, template: &d.Spec.Template, minReady: d.Spec.MinReadySeconds}
	}
	return behavior[set]{
		generation: true, prepare: countTemplates,
		defaults: func(d *set) {
			defaultPodSpec(&d.Spec.Template.Spec)
			orNew(&d.Spec.RevisionHistoryLimit, keptRevisions)
			strategy := &d.Spec.UpdateStrategy
			if orDefault(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
				rolling := orNew(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
				orNew(&rolling.MaxUnavailable, intstr.FromInt32(1))
				orNew(&rolling.MaxSurge, intstr.FromInt32(0))
			}
		},
		validate: func(_ context.Context, check *checker, d, old *set) {
			validateWorkload(check.at("spec"), "daemonset", view(d), selectorOf(old, view))
			strategy, at := d.Spec.UpdateStrategy, check.at("spec", "updateStrategy")
			if oneOf(at, strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType); strategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
				return
			}
			unavailable, surge := at.at("rollingUpdate", "maxUnavailable"), at.at("rollingUpdate", "maxSurge")
			switch fewer, more := unavailable.amount(strategy.RollingUpdate.MaxUnavailable, true), surge.amount(strategy.RollingUpdate.MaxSurge, true); {
			case fewer == 0 && more == 0:
				unavailable.required("cannot be 0 when maxSurge is 0")
			case fewer != 0 && more != 0:
				surge.invalid(strategy.RollingUpdate.MaxSurge, "may not be set when maxUnavailable is non-zero")
			}
		},
		columns: workloadColumns(view,
			count("Desired", func(d *set) int32 { return d.Status.DesiredNumberScheduled }),
			count("Current", func(d *set) int32 { return d.Status.CurrentNumberScheduled }),
			count("Ready", func(d *set) int32 { return d.Status.NumberReady }),
			count("Up-to-date", func(d *set) int32 { return d.Status.UpdatedNumberScheduled }),
			count("Available", func(d *set) int32 { return d.Status.NumberAvailable }),
			text("Node Selector", func(d *set) string { return labels.FormatLabels(d.Spec.Template.Spec.NodeSelector) })),
	}
}

// countTemplates keeps the annotation that counts a DaemonSet's templates.
func countTemplates(_ context.Context, d, old *appsv1.DaemonSet, _ user.Info) error {
	generation := 1
	if old != nil {
		if generation, _ = strconv.Atoi(old.Annotations[appsv1.DeprecatedTemplateGeneration]); !same(d.Spec.Template, old.Spec.Template) {
			generation++
		}
	}
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(generation))
	return nil
}

func controllerRevision(Environment) behavior[appsv1.ControllerRevision] {
	return behavior[appsv1.ControllerRevision]{columns: aged(
		text("Controller", func(r *appsv1.ControllerRevision) string {
			owner := metav1.GetControllerOf(r)
			if owner == nil {
				return none
			}
			return strings.ToLower(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind().String()) + "/" + owner.Name
		}),
		count("Revision", func(r *appsv1.ControllerRevision) int { return int(r.Revision) }).typed("string"),
	)}
}

// withClaimVolumes returns a StatefulSet's template with the volumes that its claims add to each Pod.
func withClaimVolumes(s *appsv1.StatefulSet) *corev1.PodTemplateSpec {
	template := s.Spec.Template.DeepCopy()
	for _, claim := range s.Spec.VolumeClaimTemplates {
		template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
		template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: claim.Name})
	}
	return template
}
