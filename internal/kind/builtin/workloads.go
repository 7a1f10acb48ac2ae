package builtin

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/coracle/coracle/internal/api/labelmatch"
	"github.com/coracle/coracle/internal/kind"
)

// workload is what the kinds that keep Pods running have in common.
type workload struct {
	// replicas is nil for a DaemonSet.
	replicas **int32
	running  int32
	selector *metav1.LabelSelector
	template *corev1.PodTemplateSpec
	minReady int32
}

func scalingOf[T any](version schema.GroupVersion, view func(*T) workload) kind.Scaling {
	return kind.Scaling{
		Path: ".spec.replicas", Paths: managedfields.ResourcePathMappings{version.String(): fieldpath.MakePathOrDie("spec", "replicas")},
		Read: func(obj kind.Object, scale *autoscalingv1.Scale) (bool, error) {
			w := view(as[T](obj))
			selector, err := metav1.LabelSelectorAsSelector(w.selector)
			if err == nil {
				scale.Spec.Replicas, scale.Status.Replicas, scale.Status.Selector = **w.replicas, w.running, selector.String()
			}
			return true, err
		},
		Write: func(obj kind.Object, replicas int32) error {
			*view(as[T](obj)).replicas = &replicas
			return nil
		},
	}
}

// validateWorkload checks a spec. old is nil for a create, or if the selector may change.
func validateWorkload(check *checker, what string, w workload, old *metav1.LabelSelector) {
	if w.replicas != nil {
		nonNegative(check.at("replicas"), *w.replicas)
	}
	nonNegative(check.at("minReadySeconds"), &w.minReady)
	if w.selector == nil && w.replicas != nil {
		check.at("selector").required("")
	} else if w.selector != nil && len(w.selector.MatchLabels)+len(w.selector.MatchExpressions) == 0 {
		check.at("selector").invalid(w.selector, "empty selector is invalid for "+what)
	}
	validateSelected(check, w.selector, w.template)
	oneOf(check.at("template", "spec", "restartPolicy"), w.template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	if w.template.Spec.ActiveDeadlineSeconds != nil {
		check.at("template", "spec", "activeDeadlineSeconds").forbidden("activeDeadlineSeconds in " + what + " is not Supported")
	}
	if old != nil {
		check.at("selector").immutable(w.selector, old)
	}
}

// validateSelected checks a template, and that the selector finds the Pods made from it.
func validateSelected(check *checker, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	faults := len(*check.errs)
	check.at("selector").selector(selector)
	if len(*check.errs) == faults && !labelmatch.Selects(selector, template.Labels) {
		check.at("template", "metadata", "labels").invalid(template.Labels, "`selector` does not match template `labels`")
	}
	validateTemplate(check.at("template"), template)
}

func selectorOf[T any](obj *T, view func(*T) workload) *metav1.LabelSelector {
	if obj == nil {
		return nil
	}
	return view(obj).selector
}

// workloadColumns ends the given columns with the age, the containers and the selector.
func workloadColumns[T any](view func(*T) workload, columns ...column[T]) []column[T] {
	columns = append(columns, containerColumns(func(obj *T) *corev1.PodSpec { return &view(obj).template.Spec })...)
	return aged(append(columns, text("Selector", func(obj *T) string { return metav1.FormatLabelSelector(view(obj).selector) }).wide())...)
}

// replicaColumns are those of a ReplicaSet and a ReplicationController.
func replicaColumns[T any](view func(*T) workload, ready func(*T) int32) []column[T] {
	return workloadColumns(view,
		count("Desired", func(obj *T) int32 { return **view(obj).replicas }), count("Current", func(obj *T) int32 { return view(obj).running }), count("Ready", ready))
}

func replicationControllers() row {
	type controller = corev1.ReplicationController
	view := func(c *controller) workload {
		template := c.Spec.Template
		if template == nil {
			template = &corev1.PodTemplateSpec{}
		}
		return workload{&c.Spec.Replicas, c.Status.Replicas, &metav1.LabelSelector{MatchLabels: c.Spec.Selector}, template, c.Spec.MinReadySeconds}
	}
	return define(names{
		version: corev1.SchemeGroupVersion, resource: "replicationcontrollers", short: []string{"rc"}, categories: inAll(),
		namespaced: true, status: true, scale: true, fields: map[string]string{"status.replicas": " 0"},
	}, func(Environment) behavior[controller] {
		return behavior[controller]{
			generation: true, scaling: scalingOf(corev1.SchemeGroupVersion, view), deletion: kind.Deletion{OrphansByDefault: true},
			columns: replicaColumns(view, func(c *controller) int32 { return c.Status.ReadyReplicas }),
			defaults: func(c *controller) {
				if orNew(&c.Spec.Replicas, 1); c.Spec.Template == nil {
					return
				}
				defaultPodSpec(&c.Spec.Template.Spec)
				labelsOr(&c.Spec.Selector, c.Spec.Template.Labels)
				labelsOr(&c.Labels, c.Spec.Template.Labels)
			},
			validate: func(_ context.Context, check *checker, c, _ *controller) {
				if c.Spec.Template == nil {
					check.at("spec", "template").required("")
				} else {
					validateWorkload(check.at("spec"), "ReplicationController", view(c), nil)
				}
			},
		}
	})
}
