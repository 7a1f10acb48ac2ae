// Package apps defines the kinds of the API group apps.
package apps

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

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

// parseAnnotation reads an annotation that stands for an integer field of an earlier API version.
func parseAnnotation(key, text string) (int64, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("the annotation %s must be an integer, not %.40q", key, text))
	}
	return number, nil
}

// validateCollisionCount checks a status's count of hash collisions, which only grows.
func validateCollisionCount(check *define.Checker, count, old *int32) {
	check = check.At("collisionCount")
	define.NonNegative(check, count)
	if old != nil && (count == nil || *count < *old) {
		check.Invalid(ptr.Deref(count, 0), "cannot be decremented")
	}
}
