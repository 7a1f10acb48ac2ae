package pods

import (
	"context"
	"math"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// specRules checks one spec. It holds what the rules of one field need to know about the others.
type specRules struct {
	spec *corev1.PodSpec
	// pod is the metadata of a Pod, and nil for a template.
	pod *metav1.ObjectMeta
	// volumes has the valid volumes. An invalid one counts as missing, so each use of it is reported too.
	volumes map[string]*corev1.VolumeSource
	// allVolumes has the invalid ones too.
	allVolumes map[string]*corev1.VolumeSource
	// claims has the names of the resource claims.
	claims map[string]bool
}

// ValidateTemplate checks the metadata and the spec of a Pod template.
func ValidateTemplate(check *define.Checker, template *corev1.PodTemplateSpec) {
	annotations, spec := check.At("annotations"), check.At("spec")
	check.At("labels").Labels(template.Labels)
	check.Add(metavalidation.ValidateAnnotations(template.Annotations, annotations.Path)...)
	validateAnnotations(annotations, template.Annotations, &template.Spec)
	(&specRules{spec: &template.Spec}).validate(spec)
	validateProfilesAgree(spec, template.Annotations, &template.Spec)
	if len(template.Spec.EphemeralContainers) > 0 {
		spec.At(ephemeralList).Forbidden("ephemeral containers not allowed in pod template")
	}
}

func validatePod(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
	validatePodAlone(check, pod)
	if old != nil {
		validateAnnotationUpdate(check, pod, old)
		validateSpecUpdate(check.At("spec"), &pod.Spec, &old.Spec)
		return
	}
	check = check.At("spec")
	validateProfilesAgree(check, pod.Annotations, &pod.Spec)
	if len(pod.Spec.EphemeralContainers) > 0 {
		check.At(ephemeralList).Forbidden("cannot be set on create; add them through the ephemeralcontainers subresource")
	}
	if pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0 {
		check.At("nodeName").Forbidden("cannot be set while the Pod has scheduling gates")
	}
}

// validatePodAlone has the rules that hold whatever the Pod was before.
func validatePodAlone(check *define.Checker, pod *corev1.Pod) {
	if len(pod.Annotations) > 0 {
		validateAnnotations(check.At("metadata", "annotations"), pod.Annotations, &pod.Spec)
	}
	(&specRules{spec: &pod.Spec, pod: &pod.ObjectMeta}).validate(check.At("spec"))
	if isMirror(pod.Annotations) && len(pod.Spec.ResourceClaims) > 0 {
		forbidForPod(check, "a static Pod cannot have resource claims")
	}
}

func (r *specRules) validate(check *define.Checker) {
	spec := r.spec
	r.validateVolumes(check)
	r.validateResourceClaims(check)
	r.validateContainers(check)
	r.validatePodResources(check)
	define.OneOf(check.At("restartPolicy"), spec.RestartPolicy,
		corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	if seconds := spec.ActiveDeadlineSeconds; seconds != nil && (*seconds < 1 || *seconds > math.MaxInt32) {
		check.At("activeDeadlineSeconds").Invalid(*seconds, validation.InclusiveRangeError(1, math.MaxInt32))
	}
	check.At("serviceAccountName").DNSSubdomain(spec.ServiceAccountName)
	check.At("runtimeClassName").NameIfSet(spec.RuntimeClassName)
	for i, gate := range spec.ReadinessGates {
		check.At("readinessGates").Index(i).At("conditionType").QualifiedName(string(gate.ConditionType))
	}
	validateHostname(check, spec)
	validateNameResolution(check, spec)
	validatePodSecurity(check, spec)
	validateHostProcesses(check, spec)
	validateOS(check, spec)
	validateScheduling(check, spec)
}

// member is a field, and whether it is set.
type member struct {
	name string
	set  bool
}

// forbid refuses those of the members that are set.
func forbid(check *define.Checker, why string, members ...member) {
	for _, m := range members {
		if m.set {
			check.At(m.name).Forbidden(why)
		}
	}
}

// forbidForPod refuses a write for what the Pod is, which is the fault of no one field.
func forbidForPod(root *define.Checker, why string) { root.At("").Forbidden(why) }
