package core

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func resourceQuotas() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "resourcequotas",
		ShortNames: []string{"quota"},
		Namespaced: true,
		Status:     true,
	}, func(define.Environment) define.Behavior[corev1.ResourceQuota] {
		return define.Behavior[corev1.ResourceQuota]{
			Defaults: func(q *corev1.ResourceQuota) {
				define.RoundUpToMilli(q.Spec.Hard, q.Status.Hard, q.Status.Used)
			},
			Deletion: define.DeleteReturnsObject(),
		}
	})
}
