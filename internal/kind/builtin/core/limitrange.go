package core

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func limitRanges() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "limitranges",
		ShortNames: []string{"limits"},
		Namespaced: true,
	}, func(define.Environment) define.Behavior[corev1.LimitRange] {
		return define.Behavior[corev1.LimitRange]{
			Defaults:       defaultLimitRange,
			CreateOnUpdate: true,
			Columns:        define.NameAndCreation[corev1.LimitRange](),
		}
	})
}

func defaultLimitRange(limits *corev1.LimitRange) {
	fill := func(list *corev1.ResourceList, from corev1.ResourceList) {
		filled := corev1.ResourceList{}
		maps.Copy(filled, from)
		maps.Copy(filled, *list)
		*list = filled
	}
	for i := range limits.Spec.Limits {
		item := &limits.Spec.Limits[i]
		if item.Type == corev1.LimitTypeContainer {
			fill(&item.Default, item.Max)
			fill(&item.DefaultRequest, item.Default)
			fill(&item.DefaultRequest, item.Min)
		}
		define.RoundUpToMilli(item.Max, item.Min, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio)
	}
}
