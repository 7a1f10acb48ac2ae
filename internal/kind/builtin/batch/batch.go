// Package batch defines the kinds of the API group batch.
package batch

import (
	batchv1 "k8s.io/api/batch/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{
		define.Kind(define.Names{
			Version:    batchv1.SchemeGroupVersion,
			Resource:   "jobs",
			Categories: define.CategoryAll(),
			Namespaced: true,
			Status:     true,
			Fields:     map[string]string{"status.successful": "status.succeeded 0"},
		}, job),
		define.Kind(define.Names{
			Version:    batchv1.SchemeGroupVersion,
			Resource:   "cronjobs",
			ShortNames: []string{"cj"},
			Categories: define.CategoryAll(),
			Namespaced: true,
			Status:     true,
		}, cronJob),
	}
}
