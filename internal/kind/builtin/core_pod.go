package builtin

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
)

func pods() row {
	return define(names{
		version: corev1.SchemeGroupVersion, resource: "pods", short: []string{"po"}, categories: inAll(), namespaced: true, status: true,
		extra: []kind.Subresource{writable("ephemeralcontainers"), writable("resize")},
		actions: map[string]kind.Typed{
			"binding":  codecOf[corev1.Binding](corev1.SchemeGroupVersion.WithKind("Binding"), nil),
			"eviction": codecOf[policyv1.Eviction](policyv1.SchemeGroupVersion.WithKind("Eviction"), nil),
		},
		fields: map[string]string{
			"spec.nodeName": "", "spec.restartPolicy": "", "spec.schedulerName": "", "spec.serviceAccountName": "", "spec.hostNetwork": " false",
			"status.phase": "", "status.podIP": "", "status.nominatedNodeName": "",
		},
	}, func(Environment) behavior[corev1.Pod] {
		return behavior[corev1.Pod]{
			defaults: defaultPod, prepare: preparePod, validate: validatePod, generation: true, columns: podColumns(),
			validateStatus: func(_ context.Context, check *checker, pod, old *corev1.Pod) {
				pod.OwnerReferences = old.OwnerReferences
				orDefault(&pod.Status.QOSClass, old.Status.QOSClass)
				validatePodStatus(check.at("status"), &pod.Status, &old.Status)
			},
			parts: map[string]func(*checker, *corev1.Pod, *corev1.Pod){
				"ephemeralcontainers": addEphemeralContainers, "resize": resizePod,
				// No URL leads here: it is how a Binding sets the node.
				Scheduling: func(*checker, *corev1.Pod, *corev1.Pod) {},
			},
			deletion: kind.Deletion{Grace: gracePeriodOf, ReturnsObject: true},
		}
	})
}

// Scheduling is the endpoint of a Pod through which the server itself sets its node.
const Scheduling = "scheduling"

func bindings() row {
	return define[corev1.Binding](names{version: corev1.SchemeGroupVersion, resource: "bindings", namespaced: true, verbs: []string{"create"}}, nil)
}

func podTemplates() row {
	type template = corev1.PodTemplate
	return define(names{version: corev1.SchemeGroupVersion, resource: "podtemplates", namespaced: true}, func(Environment) behavior[template] {
		containers := containerColumns(func(t *template) *corev1.PodSpec { return &t.Template.Spec })
		containers[0].Priority, containers[1].Priority = 0, 0
		return behavior[template]{
			defaults: func(t *template) { defaultPodSpec(&t.Template.Spec) },
			validate: func(_ context.Context, check *checker, t, _ *template) {
				validateTemplate(check.at("template"), &t.Template)
			},
			generation: true, specOf: func(t *template) any { return t.Template }, deletion: answersWithObject(),
			columns: []column[template]{
				nameColumn[template](), containers[0], containers[1],
				text("Pod Labels", func(t *template) string { return labels.FormatLabels(t.Template.Labels) }),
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
	for container := range containersOf(spec) {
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

func validatePod(_ context.Context, check *checker, pod, old *corev1.Pod) {
	check = check.at("spec")
	validatePodSpec(check, &pod.Spec)
	if old == nil {
		validateNewPod(check, &pod.Spec)
		return
	}
	if len(pod.Spec.Containers) != len(old.Spec.Containers) || len(pod.Spec.InitContainers) != len(old.Spec.InitContainers) {
		check.at("containers").forbidden("pod updates may not add or remove containers")
		return
	}
	if !containsAll(pod.Spec.Tolerations, old.Spec.Tolerations, withoutSeconds) {
		check.at("tolerations").forbidden("existing toleration can not be modified except its tolerationSeconds")
	}
	// With all that may change put back, nothing may differ.
	rest := pod.Spec.DeepCopy()
	rest.Tolerations, rest.ActiveDeadlineSeconds = old.Spec.Tolerations, old.Spec.ActiveDeadlineSeconds
	was := slices.Collect(containersOf(&old.Spec))
	for i, container := range slices.Collect(containersOf(rest)) {
		container.Image = was[i].Image
	}
	gateName := func(gate corev1.PodSchedulingGate) string { return gate.Name }
	if len(old.Spec.SchedulingGates) > 0 && containsAll(old.Spec.SchedulingGates, rest.SchedulingGates, gateName) {
		rest.SchedulingGates, rest.NodeSelector, rest.Affinity = old.Spec.SchedulingGates, old.Spec.NodeSelector, old.Spec.Affinity
	}
	if !same(*rest, old.Spec) {
		check.forbidden("pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`," +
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

// restorePod makes a Pod the old one again, and returns the spec that was asked for.
func restorePod(pod, old *corev1.Pod) corev1.PodSpec {
	wanted := pod.Spec
	keepMetadata(&pod.ObjectMeta, &old.ObjectMeta)
	pod.Spec, pod.Status = *old.Spec.DeepCopy(), old.Status
	return wanted
}

func addEphemeralContainers(check *checker, pod, old *corev1.Pod) {
	wanted := restorePod(pod, old)
	pod.Spec.EphemeralContainers = wanted.EphemeralContainers
	validatePodSpec(check.at("spec"), &pod.Spec)
	byName := map[string]corev1.EphemeralContainer{}
	for _, container := range slices.Backward(wanted.EphemeralContainers) {
		byName[container.Name] = container
	}
	changed := func(was corev1.EphemeralContainer) bool { return !same(was, byName[was.Name]) }
	if slices.ContainsFunc(old.Spec.EphemeralContainers, changed) {
		check.at("spec", "ephemeralContainers").forbidden("existing ephemeral containers may not be changed or removed")
	}
}

func resizePod(check *checker, pod, old *corev1.Pod) {
	wanted := restorePod(pod, old)
	byName := map[string]*corev1.Container{}
	for container := range containersOf(&wanted) {
		byName[container.Name] = container
	}
	for container := range containersOf(&pod.Spec) {
		if resized := byName[container.Name]; resized != nil {
			container.Resources, container.ResizePolicy = resized.Resources, resized.ResizePolicy
		}
	}
	validatePodSpec(check.at("spec"), &pod.Spec)
	if class := qualityOfService(&old.Spec); qualityOfService(&pod.Spec) != class {
		check.at("spec").invalid(class, "Pod QOS Class may not change as a result of resizing")
	}
}

// gracePeriodOf gives a Pod time to stop only if a node may be running it.
func gracePeriodOf(obj kind.Object, requested *int64) int64 {
	pod := as[corev1.Pod](obj)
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
