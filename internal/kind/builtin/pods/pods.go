// Package pods defines the Pod kinds of the core group, and the defaults, validation and columns
// of the Pod template that other kinds embed.
package pods

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Scheduling is the endpoint through which a Binding sets a Pod's node. No URL leads to it.
const Scheduling = "scheduling"

// Kinds returns Pod, Binding and PodTemplate.
func Kinds() []define.Row {
	return []define.Row{podKind(), bindings(), podTemplates()}
}

func podKind() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "pods",
		ShortNames: []string{"po"},
		Categories: define.CategoryAll(),
		Namespaced: true,
		Status:     true,
		Subresources: []kind.Subresource{
			define.WritableSubresource("ephemeralcontainers"), define.WritableSubresource("resize"),
		},
		Actions: map[string]kind.Typed{
			"binding":  define.CodecOf[corev1.Binding](corev1.SchemeGroupVersion.WithKind("Binding"), nil),
			"eviction": define.CodecOf[policyv1.Eviction](policyv1.SchemeGroupVersion.WithKind("Eviction"), nil),
		},
		Fields: map[string]string{
			"spec.nodeName":            "",
			"spec.restartPolicy":       "",
			"spec.schedulerName":       "",
			"spec.serviceAccountName":  "",
			"spec.hostNetwork":         " false",
			"status.phase":             "",
			"status.podIP":             "",
			"status.nominatedNodeName": "",
		},
	}, func(define.Environment) define.Behavior[corev1.Pod] {
		return define.Behavior[corev1.Pod]{
			Defaults:   defaultPod,
			Prepare:    preparePod,
			Validate:   validatePod,
			Generation: true,
			Columns:    podColumns(),
			PrepareStatus: func(pod, old *corev1.Pod) {
				pod.OwnerReferences = old.OwnerReferences
				define.OrDefault(&pod.Status.QOSClass, old.Status.QOSClass)
			},
			ValidateStatus: func(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
				validatePodStatus(check.At("status"), &pod.Status, &old.Status)
			},
			Parts: map[string]define.Part[corev1.Pod]{
				"ephemeralcontainers": {Prepare: prepareEphemeralContainers, Validate: validateEphemeralContainers},
				"resize":              {Prepare: prepareResize, Validate: validateResize},
				Scheduling:            {KeepsGeneration: true},
			},
			Deletion: kind.Deletion{Grace: gracePeriodOf, ReturnsObject: true},
		}
	})
}

func bindings() define.Row {
	return define.Kind[corev1.Binding](define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "bindings",
		Namespaced: true,
		Verbs:      []string{"create"},
	}, nil)
}

func podTemplates() define.Row {
	type template = corev1.PodTemplate
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "podtemplates",
		Namespaced: true,
	}, func(define.Environment) define.Behavior[template] {
		containers := ContainerColumns(func(t *template) *corev1.PodSpec { return &t.Template.Spec })
		containers[0].Priority, containers[1].Priority = 0, 0
		return define.Behavior[template]{
			Defaults: func(t *template) { DefaultSpec(&t.Template.Spec) },
			Validate: func(_ context.Context, check *define.Checker, t, _ *template) {
				ValidateTemplate(check.At("template"), &t.Template)
			},
			Generation: true,
			SpecOf:     func(t *template) any { return t.Template },
			Deletion:   define.DeleteReturnsObject(),
			Columns: []define.Column[template]{
				define.NameColumn[template](), containers[0], containers[1],
				define.TextColumn("Pod Labels", func(t *template) string {
					return labels.FormatLabels(t.Template.Labels)
				}),
			},
		}
	})
}

func preparePod(_ context.Context, pod, old *corev1.Pod, _ user.Info) error {
	if old != nil {
		return nil
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: qualityOfService(&pod.Spec)}
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
			Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
	return nil
}

func qualityOfService(spec *corev1.PodSpec) corev1.PodQOSClass {
	asksForAny, allExact := false, true
	for container := range Containers(spec) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := container.Resources.Requests[name], container.Resources.Limits[name]
			asksForAny = asksForAny || !request.IsZero() || !limit.IsZero()
			allExact = allExact && !limit.IsZero() && request.Cmp(limit) == 0
		}
	}
	switch {
	case !asksForAny:
		return corev1.PodQOSBestEffort
	case allExact:
		return corev1.PodQOSGuaranteed
	default:
		return corev1.PodQOSBurstable
	}
}

func validatePod(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
	check = check.At("spec")
	validatePodSpec(check, &pod.Spec)
	if old == nil {
		validateNewPod(check, &pod.Spec)
		return
	}
	if len(pod.Spec.Containers) != len(old.Spec.Containers) ||
		len(pod.Spec.InitContainers) != len(old.Spec.InitContainers) {
		check.At("containers").Forbidden("pod updates may not add or remove containers")
		return
	}
	if !containsAll(pod.Spec.Tolerations, old.Spec.Tolerations, withoutSeconds) {
		check.At("tolerations").Forbidden("existing toleration can not be modified except its tolerationSeconds")
	}
	// Reset the mutable fields in a copy, so that any remaining difference is a change to an immutable field.
	rest := pod.Spec.DeepCopy()
	rest.Tolerations, rest.ActiveDeadlineSeconds = old.Spec.Tolerations, old.Spec.ActiveDeadlineSeconds
	was := slices.Collect(Containers(&old.Spec))
	for i, container := range slices.Collect(Containers(rest)) {
		container.Image = was[i].Image
	}
	gateName := func(gate corev1.PodSchedulingGate) string { return gate.Name }
	if len(old.Spec.SchedulingGates) > 0 && containsAll(old.Spec.SchedulingGates, rest.SchedulingGates, gateName) {
		rest.SchedulingGates = old.Spec.SchedulingGates
		rest.NodeSelector = old.Spec.NodeSelector
		rest.Affinity = old.Spec.Affinity
	}
	if !define.Equal(*rest, old.Spec) {
		check.Forbidden(
			"pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`," +
				"`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)")
	}
}

// containsAll compares items by their keys.
func containsAll[T any, K comparable](all, wanted []T, keyOf func(T) K) bool {
	known := make(map[K]bool, len(all))
	for _, item := range all {
		known[keyOf(item)] = true
	}
	return !slices.ContainsFunc(wanted, func(item T) bool { return !known[keyOf(item)] })
}

func withoutSeconds(toleration corev1.Toleration) corev1.Toleration {
	toleration.TolerationSeconds = nil
	return toleration
}

// restorePod resets a Pod's metadata, spec and status to the old ones, and returns the requested spec.
func restorePod(pod, old *corev1.Pod) corev1.PodSpec {
	wanted := pod.Spec
	define.KeepMetadata(&pod.ObjectMeta, &old.ObjectMeta)
	pod.Spec, pod.Status = *old.Spec.DeepCopy(), old.Status
	return wanted
}

func prepareEphemeralContainers(pod, old *corev1.Pod) {
	wanted := restorePod(pod, old)
	pod.Spec.EphemeralContainers = wanted.EphemeralContainers
}

func validateEphemeralContainers(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
	validatePodSpec(check.At("spec"), &pod.Spec)
	byName := map[string]corev1.EphemeralContainer{}
	for _, container := range slices.Backward(pod.Spec.EphemeralContainers) {
		byName[container.Name] = container
	}
	changed := func(was corev1.EphemeralContainer) bool { return !define.Equal(was, byName[was.Name]) }
	if slices.ContainsFunc(old.Spec.EphemeralContainers, changed) {
		check.At("spec", "ephemeralContainers").Forbidden("existing ephemeral containers may not be changed or removed")
	}
}

func prepareResize(pod, old *corev1.Pod) {
	wanted := restorePod(pod, old)
	byName := map[string]*corev1.Container{}
	for container := range Containers(&wanted) {
		byName[container.Name] = container
	}
	for container := range Containers(&pod.Spec) {
		if resized := byName[container.Name]; resized != nil {
			container.Resources, container.ResizePolicy = resized.Resources, resized.ResizePolicy
		}
	}
}

func validateResize(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
	validatePodSpec(check.At("spec"), &pod.Spec)
	if class := qualityOfService(&old.Spec); qualityOfService(&pod.Spec) != class {
		check.At("spec").Invalid(class, "Pod QOS Class may not change as a result of resizing")
	}
}

// gracePeriodOf gives a Pod time to stop only if a node may be running it.
func gracePeriodOf(obj kind.Object, requested *int64) int64 {
	pod := define.As[corev1.Pod](obj)
	switch {
	case pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return 0
	case requested == nil:
		return *pod.Spec.TerminationGracePeriodSeconds
	case *requested < 0:
		return 1
	default:
		return *requested
	}
}
