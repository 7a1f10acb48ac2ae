package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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
			Validate:       validateQuota,
			ValidateStatus: validateQuotaStatus,
			Columns: define.WithNameAndAge(
				define.TextColumn("Request", func(q *corev1.ResourceQuota) string { return quotaUsage(q, false) }),
				define.TextColumn("Limit", func(q *corev1.ResourceQuota) string { return quotaUsage(q, true) }),
			),
			Deletion: define.DeleteReturnsObject(),
		}
	})
}

// quotaUsage describes the use of either the resources whose names start with "limits.", or of the others.
func quotaUsage(quota *corev1.ResourceQuota, ofLimits bool) string {
	var usage []string
	for _, name := range sortedNames(quota.Status.Hard) {
		if strings.HasPrefix(string(name), "limits.") == ofLimits {
			used, hard := quota.Status.Used[name], quota.Status.Hard[name]
			usage = append(usage, fmt.Sprintf("%s: %s/%s", name, &used, &hard))
		}
	}
	return strings.Join(usage, ", ")
}

func sortedNames(list corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(list))
}
