package pods

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// ValidateTemplate checks the metadata and the spec of a Pod template.
func ValidateTemplate(check *define.Checker, template *corev1.PodTemplateSpec) {
	check.At("labels").Labels(template.Labels)
	check.Add(metavalidation.ValidateAnnotations(template.Annotations, check.At("annotations").Path)...)
	validatePodSpec(check.At("spec"), &template.Spec)
	if len(template.Spec.EphemeralContainers) > 0 {
		check.At("spec", "ephemeralContainers").Forbidden("ephemeral containers not allowed in pod template")
	}
}

func validatePodSpec(check *define.Checker, spec *corev1.PodSpec) {
	volumes := map[string]bool{}
	for i, volume := range spec.Volumes {
		at := check.At("volumes").Index(i)
		faults := len(check.Errors())
		validateVolumeSource(at, &volume.VolumeSource)
		at.At("name").DNSLabel(volume.Name)
		if volumes[volume.Name] {
			at.At("name").Duplicate(volume.Name)
		}
		// An invalid volume counts as missing, so each mount of it is reported too.
		volumes[volume.Name] = volumes[volume.Name] || len(check.Errors()) == faults
	}
	if len(spec.Containers) == 0 {
		check.At("containers").Required("")
	}
	names := map[string]bool{}
	for i := range spec.Containers {
		validateContainer(check.At("containers").Index(i), &spec.Containers[i], volumes, names)
	}
	for i := range spec.InitContainers {
		at, container := check.At("initContainers").Index(i), &spec.InitContainers[i]
		validateContainer(at, container, volumes, names)
		validateInitContainer(at, container)
	}
	for i := range spec.EphemeralContainers {
		container := (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon)
		validateContainer(check.At("ephemeralContainers").Index(i), container, volumes, names)
	}
	validateHostPorts(check.At("containers"), spec)
	define.OneOf(check.At("restartPolicy"), spec.RestartPolicy,
		corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	define.OneOf(check.At("dnsPolicy"), spec.DNSPolicy,
		corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	if spec.DNSPolicy == corev1.DNSNone && spec.DNSConfig == nil {
		check.At("dnsConfig").Required("must provide `dnsConfig` when `dnsPolicy` is None")
	}
	check.At("serviceAccountName").DNSSubdomain(spec.ServiceAccountName)
	check.At("nodeName").DNSSubdomain(spec.NodeName)
	check.At("priorityClassName").DNSSubdomain(spec.PriorityClassName)
	for name, value := range map[string]string{"hostname": spec.Hostname, "subdomain": spec.Subdomain} {
		if value != "" {
			check.At(name).DNSLabel(value)
		}
	}
	if seconds := spec.ActiveDeadlineSeconds; seconds != nil && (*seconds < 1 || *seconds > math.MaxInt32) {
		check.At("activeDeadlineSeconds").Invalid(*seconds, validation.InclusiveRangeError(1, math.MaxInt32))
	}
	validatePodSecurity(check.At("securityContext"), spec.SecurityContext)
	validateNameResolution(check, spec)
	validateGatesAndClaims(check, spec)
	validateScheduling(check, spec)
}

func validateScheduling(check *define.Checker, spec *corev1.PodSpec) {
	check.At("nodeSelector").Labels(spec.NodeSelector)
	for i, toleration := range spec.Tolerations {
		validateToleration(check.At("tolerations").Index(i), toleration)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		at := check.At("topologySpreadConstraints").Index(i)
		if constraint.MaxSkew <= 0 {
			at.At("maxSkew").Invalid(constraint.MaxSkew, "must be greater than zero")
		}
		if constraint.TopologyKey == "" {
			at.At("topologyKey").Required("can not be empty")
		}
		define.OneOf(at.At("whenUnsatisfiable"),
			constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		at.At("labelSelector").LabelSelector(constraint.LabelSelector)
	}
	if spec.Affinity == nil {
		return
	}
	check = check.At("affinity")
	if nodes := spec.Affinity.NodeAffinity; nodes != nil && nodes.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		validateNodeSelector(
			check.At("nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"),
			nodes.RequiredDuringSchedulingIgnoredDuringExecution,
		)
	}
	validatePodAffinity(check.At("podAffinity"), spec.Affinity.PodAffinity)
	validatePodAffinity(check.At("podAntiAffinity"), (*corev1.PodAffinity)(spec.Affinity.PodAntiAffinity))
}

func validateToleration(check *define.Checker, toleration corev1.Toleration) {
	switch operator := check.At("operator"); {
	case toleration.Key == "" && toleration.Operator != corev1.TolerationOpExists:
		operator.Invalid(toleration.Operator,
			"operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
	case toleration.Operator == corev1.TolerationOpExists && toleration.Value != "":
		operator.Invalid(toleration.Value, "value must be empty when `operator` is 'Exists'")
	case toleration.Operator != "":
		define.OneOf(operator, toleration.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	}
	if toleration.Key != "" {
		check.Add(metav1validation.ValidateLabelName(toleration.Key, check.At("key").Path)...)
	}
	if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
		check.At("effect").Invalid(toleration.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
	}
	if toleration.Effect != "" {
		ValidateTaintEffect(check.At("effect"), toleration.Effect)
	}
}

// ValidateTaintEffect checks the effect of a taint or a toleration.
func ValidateTaintEffect(check *define.Checker, effect corev1.TaintEffect) {
	define.OneOf(check, effect, corev1.TaintEffectNoSchedule,
		corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func validateNodeSelector(check *define.Checker, selector *corev1.NodeSelector) {
	check = check.At("nodeSelectorTerms")
	if len(selector.NodeSelectorTerms) == 0 {
		check.Required("must have at least one node selector term")
	}
	for i, term := range selector.NodeSelectorTerms {
		for j, required := range term.MatchExpressions {
			at, values := check.Index(i).At("matchExpressions").Index(j), len(required.Values)
			check.Add(metav1validation.ValidateLabelName(required.Key, at.At("key").Path)...)
			switch required.Operator {
			case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
				if values == 0 {
					at.At("values").Required("must be specified when `operator` is 'In' or 'NotIn'")
				}
			case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
				if values > 0 {
					at.At("values").Forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
				}
			case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
				if values != 1 {
					at.At("values").Required("must be specified single value when `operator` is 'Lt' or 'Gt'")
				}
			default:
				at.At("operator").Invalid(required.Operator, "not a valid selector operator")
			}
		}
	}
}

func validatePodAffinity(check *define.Checker, affinity *corev1.PodAffinity) {
	if affinity == nil {
		return
	}
	validateTerm := func(check *define.Checker, term corev1.PodAffinityTerm) {
		check.At("labelSelector").LabelSelector(term.LabelSelector)
		if term.TopologyKey == "" {
			check.At("topologyKey").Required("can not be empty")
		}
		check.Add(metav1validation.ValidateLabelName(term.TopologyKey, check.At("topologyKey").Path)...)
	}
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		validateTerm(check.At("requiredDuringSchedulingIgnoredDuringExecution").Index(i), term)
	}
	for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := check.At("preferredDuringSchedulingIgnoredDuringExecution").Index(i)
		if preferred.Weight < 1 || preferred.Weight > 100 {
			at.At("weight").Invalid(preferred.Weight, "must be in the range 1-100")
		}
		validateTerm(at.At("podAffinityTerm"), preferred.PodAffinityTerm)
	}
}
