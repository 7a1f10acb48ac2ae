package core

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func replicationControllers() define.Row {
	type controller = corev1.ReplicationController
	view := func(c *controller) workloads.Workload {
		template := c.Spec.Template
		if template == nil {
			template = &corev1.PodTemplateSpec{}
		}
		return workloads.Workload{
			Replicas:        &c.Spec.Replicas,
			StatusReplicas:  c.Status.Replicas,
			Selector:        &metav1.LabelSelector{MatchLabels: c.Spec.Selector},
			Template:        template,
			MinReadySeconds: c.Spec.MinReadySeconds,
		}
	}
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "replicationcontrollers",
		ShortNames: []string{"rc"},
		Categories: define.CategoryAll(),
		Namespaced: true,
		Status:     true,
		Scale:      true,
		Fields:     map[string]string{"status.replicas": " 0"},
	}, func(define.Environment) define.Behavior[controller] {
		return define.Behavior[controller]{
			Generation: true,
			Scaling:    workloads.Scaling(corev1.SchemeGroupVersion, view),
			Deletion:   kind.Deletion{OrphansByDefault: true},
			Columns:    workloads.ReplicaColumns(view, func(c *controller) int32 { return c.Status.ReadyReplicas }),
			Defaults: func(c *controller) {
				define.OrNew(&c.Spec.Replicas, 1)
				if c.Spec.Template == nil {
					return
				}
				pods.DefaultSpec(&c.Spec.Template.Spec)
				define.DefaultLabels(&c.Spec.Selector, c.Spec.Template.Labels)
				define.DefaultLabels(&c.Labels, c.Spec.Template.Labels)
			},
			Validate: func(_ context.Context, check *define.Checker, c, _ *controller) {
				validateReplicationController(check.At("spec"), &c.Spec)
			},
			Warnings:       workloads.WithNameWarning(ofStoredTemplate(workloads.TemplateWarnings(view))),
			ValidateStatus: validateReplicationStatus,
		}
	})
}

func validateReplicationController(check *define.Checker, spec *corev1.ReplicationControllerSpec) {
	define.NonNegative(check.At("replicas"), spec.Replicas)
	define.NonNegative(check.At("minReadySeconds"), &spec.MinReadySeconds)
	if len(spec.Selector) == 0 {
		check.At("selector").Required("")
	}
	if spec.Template == nil {
		check.At("template").Required("")
		return
	}
	workloads.ValidateSelected(check, &metav1.LabelSelector{MatchLabels: spec.Selector}, spec.Template)
	workloads.ValidateLongRunning(check.At("template"), "ReplicationController", spec.Template)
}

func validateReplicationStatus(_ context.Context, check *define.Checker, c, _ *corev1.ReplicationController) {
	check, status := check.At("status"), &c.Status
	workloads.ValidateReplicaCounts(check, status.Replicas, status.ReadyReplicas, status.AvailableReplicas)
	workloads.ValidateSomeReplicas(check.At("fullyLabeledReplicas"), status.FullyLabeledReplicas, status.Replicas)
	define.NonNegative(check.At("observedGeneration"), &status.ObservedGeneration)
}

// ofStoredTemplate follows kube-apiserver, whose warnings for an update are about the template that it replaces.
func ofStoredTemplate(
	warnings func(c, old *corev1.ReplicationController) []string,
) func(c, old *corev1.ReplicationController) []string {
	return func(c, old *corev1.ReplicationController) []string {
		if old == nil {
			return warnings(c, nil)
		}
		return warnings(old, c)
	}
}
