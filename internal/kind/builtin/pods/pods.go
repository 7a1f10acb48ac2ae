// Package pods defines the Pod kinds of the core group, and the defaults, validation and columns
// of the Pod template that other kinds embed.
package pods

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/podstatus"
)

// Scheduling is the endpoint through which a Binding sets a Pod's node. No URL leads to it.
const Scheduling = "scheduling"

// Kinds returns Pod, Binding and PodTemplate.
func Kinds() []define.Row {
	return []define.Row{withLogs(podKind()), bindings(), podTemplates()}
}

// withLogs adds the subresource for logs to the Pods of a simulated cluster.
func withLogs(row define.Row) define.Row {
	return func(env define.Environment) *kind.Kind {
		k := row(env)
		if env.Simulated {
			k.Subresources = append(k.Subresources, kind.Subresource{Name: "log", Verbs: []string{"get"}})
			slices.SortFunc(k.Subresources, func(a, b kind.Subresource) int { return strings.Compare(a.Name, b.Name) })
		}
		return k
	}
}

func podKind() define.Row {
	eviction := define.CodecOf[policyv1.Eviction](policyv1.SchemeGroupVersion.WithKind("Eviction"), nil)
	eviction.Formerly = schema.GroupVersion{Group: policyv1.GroupName, Version: "v1beta1"} // which client-go's Evict sends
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
			"eviction": eviction,
		},
		Fields: map[string]string{
			"spec.nodeName":            "",
			"spec.host":                "spec.nodeName",
			"spec.restartPolicy":       "",
			"spec.schedulerName":       "",
			"spec.serviceAccountName":  "",
			"spec.hostNetwork":         " false",
			"status.phase":             "",
			"status.podIPs":            "none", // kube-apiserver accepts this selector, and has no value for it.
			"status.podIP":             "",
			"status.nominatedNodeName": "",
		},
	}, func(env define.Environment) define.Behavior[corev1.Pod] {
		resize := func(pod, old *corev1.Pod) { prepareResize(pod, old, env.API.Enabled(podLevelResizeGate)) }
		return define.Behavior[corev1.Pod]{
			Defaults:       defaultPod,
			Prepare:        preparePod,
			Validate:       validatePod,
			Warnings:       podWarnings,
			Generation:     true,
			Columns:        podColumns(),
			RowConditions:  rowConditions,
			PrepareStatus:  prepareStatus,
			ValidateStatus: validateStatus,
			StatusWarnings: statusWarnings,
			StatusIgnores:  []string{"metadata.deletionTimestamp", "metadata.ownerReferences"},
			Parts: map[string]define.Part[corev1.Pod]{
				"ephemeralcontainers": {Prepare: prepareEphemeralContainers, Validate: validateEphemeralUpdate},
				"resize":              {Prepare: resize, Validate: validateResize, IgnoresNothing: true},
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
			Defaults: defaultPodTemplate,
			Validate: func(_ context.Context, check *define.Checker, t, _ *template) {
				ValidateTemplate(check.At("template"), &t.Template)
			},
			Warnings: func(t, old *template) []string {
				if old != nil && t.Generation == old.Generation {
					return nil
				}
				return TemplateWarnings(field.NewPath("template"), &t.Template)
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

// gracePeriodOf gives a Pod time to stop only if a node may be running it.
func gracePeriodOf(obj kind.Object, requested *int64) int64 {
	pod := define.As[corev1.Pod](obj)
	switch {
	case pod.Spec.NodeName == "" || podstatus.HasEnded(pod):
		return 0
	case requested == nil:
		return *pod.Spec.TerminationGracePeriodSeconds
	case *requested < 0:
		return 1
	default:
		return *requested
	}
}
