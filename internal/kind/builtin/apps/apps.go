// Package apps defines the kinds of the API group apps.
package apps

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const defaultRevisionHistoryLimit = 10

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	named := func(resource, short string, scale bool) define.Names {
		return define.Names{
			Version:    appsv1.SchemeGroupVersion,
			Resource:   resource,
			ShortNames: []string{short},
			Categories: define.CategoryAll(),
			Namespaced: true,
			Status:     true,
			Scale:      scale,
		}
	}
	replicaSets := named("replicasets", "rs", true)
	replicaSets.Fields = map[string]string{"status.replicas": " 0"}
	return []define.Row{
		define.Kind(named("deployments", "deploy", true), deployment), define.Kind(replicaSets, replicaSet),
		define.Kind(named("statefulsets", "sts", true), statefulSet),
		define.Kind(named("daemonsets", "ds", false), daemonSet),
		define.Kind(define.Names{
			Version:    appsv1.SchemeGroupVersion,
			Resource:   "controllerrevisions",
			Namespaced: true,
		}, controllerRevision),
	}
}

// validateReplicaCounts checks that the numbers of a status fit together.
func validateReplicaCounts(check *define.Checker, replicas, ready, available int32, parts map[string]int32) {
	check = check.At("status")
	define.NonNegative(check.At("replicas"), &replicas)
	parts["readyReplicas"], parts["availableReplicas"] = ready, available
	for name, value := range parts {
		define.NonNegative(check.At(name), &value)
		if value > replicas {
			check.At(name).Invalid(value, "cannot be greater than status.replicas")
		}
	}
	if available > ready {
		check.At("availableReplicas").Invalid(available, "cannot be greater than readyReplicas")
	}
}

func controllerRevision(define.Environment) define.Behavior[appsv1.ControllerRevision] {
	return define.Behavior[appsv1.ControllerRevision]{Columns: define.WithNameAndAge(
		define.TextColumn("Controller", func(r *appsv1.ControllerRevision) string {
			owner := metav1.GetControllerOf(r)
			if owner == nil {
				return define.None
			}
			return strings.ToLower(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind().String()) +
				"/" + owner.Name
		}),
		define.IntColumn("Revision",
			func(r *appsv1.ControllerRevision) int { return int(r.Revision) }).WithType("string"),
	)}
}
