package builtin

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

func validateTemplate(check *checker, template *corev1.PodTemplateSpec) {
	check.at("labels").labels(template.Labels)
	check.add(metavalidation.ValidateAnnotations(template.Annotations, check.at("annotations").path)...)
	validatePodSpec(check.at("spec"), &template.Spec)
	if len(template.Spec.EphemeralContainers) > 0 {
		check.at("spec", "ephemeralContainers").forbidden("ephemeral containers not allowed in pod template")
	}
}

func validatePodSpec(check *checker, spec *corev1.PodSpec) {
	volumes := map[string]bool{}
	for i, volume := range spec.Volumes {
		at := check.at("volumes").index(i)
		faults := len(*check.errs)
		validateVolumeSource(at, &volume.VolumeSource)
		at.at("name").label(volume.Name)
		if volumes[volume.Name] {
			at.at("name").duplicate(volume.Name)
		}
		// A faulty volume cannot be mounted either.
		volumes[volume.Name] = volumes[volume.Name] || len(*check.errs) == faults
	}
	if len(spec.Containers) == 0 {
		check.at("containers").required("")
	}
	names := map[string]bool{}
	for i := range spec.Containers {
		validateContainer(check.at("containers").index(i), &spec.Containers[i], volumes, names)
	}
	for i := range spec.InitContainers {
		at, container := check.at("initContainers").index(i), &spec.InitContainers[i]
		validateContainer(at, container, volumes, names)
		validateInitContainer(at, container)
	}
	for i := range spec.EphemeralContainers {
		container := (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon)
		validateContainer(check.at("ephemeralContainers").index(i), container, volumes, names)
	}
	validateHostPorts(check.at("containers"), spec)
	oneOf(check.at("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	oneOf(check.at("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	if spec.DNSPolicy == corev1.DNSNone && spec.DNSConfig == nil {
		check.at("dnsConfig").required("must provide `dnsConfig` when `dnsPolicy` is None")
	}
	check.at("serviceAccountName").subdomain(spec.ServiceAccountName)
	check.at("nodeName").subdomain(spec.NodeName)
	check.at("priorityClassName").subdomain(spec.PriorityClassName)
	for name, value := range map[string]string{"hostname": spec.Hostname, "subdomain": spec.Subdomain} {
		if value != "" {
			check.at(name).label(value)
		}
	}
	if seconds := spec.ActiveDeadlineSeconds; seconds != nil && (*seconds < 1 || *seconds > math.MaxInt32) {
		check.at("activeDeadlineSeconds").invalid(*seconds, validation.InclusiveRangeError(1, math.MaxInt32))
	}
	validatePodSecurity(check.at("securityContext"), spec.SecurityContext)
	validateNameResolution(check, spec)
	validateGatesAndClaims(check, spec)
	validateScheduling(check, spec)
}

func validateScheduling(check *checker, spec *corev1.PodSpec) {
	check.at("nodeSelector").labels(spec.NodeSelector)
	for i, toleration := range spec.Tolerations {
		validateToleration(check.at("tolerations").index(i), toleration)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		at := check.at("topologySpreadConstraints").index(i)
		if constraint.MaxSkew <= 0 {
			at.at("maxSkew").invalid(constraint.MaxSkew, "must be greater than zero")
		}
		if constraint.TopologyKey == "" {
			at.at("topologyKey").required("can not be empty")
		}
		oneOf(at.at("whenUnsatisfiable"), constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		at.at("labelSelector").selector(constraint.LabelSelector)
	}
	if spec.Affinity == nil {
		return
	}
	check = check.at("affinity")
	if nodes := spec.Affinity.NodeAffinity; nodes != nil && nodes.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		validateNodeSelector(check.at("nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"), nodes.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	validatePodAffinity(check.at("podAffinity"), spec.Affinity.PodAffinity)
	validatePodAffinity(check.at("podAntiAffinity"), (*corev1.PodAffinity)(spec.Affinity.PodAntiAffinity))
}

func validateToleration(check *checker, toleration corev1.Toleration) {
	switch operator := check.at("operator"); {
	case toleration.Key == "" && toleration.Operator != corev1.TolerationOpExists:
		operator.invalid(toleration.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
	case toleration.Operator == corev1.TolerationOpExists && toleration.Value != "":
		operator.invalid(toleration.Value, "value must be empty when `operator` is 'Exists'")
	case toleration.Operator != "":
		oneOf(operator, toleration.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	}
	if toleration.Key != "" {
		check.add(metav1validation.ValidateLabelName(toleration.Key, check.at("key").path)...)
	}
	if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
		check.at("effect").invalid(toleration.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
	}
	if toleration.Effect != "" {
		validateEffect(check.at("effect"), toleration.Effect)
	}
}

func validateEffect(check *checker, effect corev1.TaintEffect) {
	oneOf(check, effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func validateNodeSelector(check *checker, selector *corev1.NodeSelector) {
	if check = check.at("nodeSelectorTerms"); len(selector.NodeSelectorTerms) == 0 {
		check.required("must have at least one node selector term")
	}
	for i, term := range selector.NodeSelectorTerms {
		for j, required := range term.MatchExpressions {
			at, values := check.index(i).at("matchExpressions").index(j), len(required.Values)
			check.add(metav1validation.ValidateLabelName(required.Key, at.at("key").path)...)
			switch required.Operator {
			case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
				if values == 0 {
					at.at("values").required("must be specified when `operator` is 'In' or 'NotIn'")
				}
			case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
				if values > 0 {
					at.at("values").forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
				}
			case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
				if values != 1 {
					at.at("values").required("must be specified single value when `operator` is 'Lt' or 'Gt'")
				}
			default:
				at.at("operator").invalid(required.Operator, "not a valid selector operator")
			}
		}
	}
}

func validatePodAffinity(check *checker, affinity *corev1.PodAffinity) {
	if affinity == nil {
		return
	}
	validateTerm := func(check *checker, term corev1.PodAffinityTerm) {
		check.at("labelSelector").selector(term.LabelSelector)
		if term.TopologyKey == "" {
			check.at("topologyKey").required("can not be empty")
		}
		check.add(metav1validation.ValidateLabelName(term.TopologyKey, check.at("topologyKey").path)...)
	}
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		validateTerm(check.at("requiredDuringSchedulingIgnoredDuringExecution").index(i), term)
	}
	for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := check.at("preferredDuringSchedulingIgnoredDuringExecution").index(i)
		if preferred.Weight < 1 || preferred.Weight > 100 {
			at.at("weight").invalid(preferred.Weight, "must be in the range 1-100")
		}
		validateTerm(at.at("podAffinityTerm"), preferred.PodAffinityTerm)
	}
}
