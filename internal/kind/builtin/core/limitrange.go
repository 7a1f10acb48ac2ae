package core

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/authentication/user"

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
			Defaults: defaultLimitRange,
			Prepare: func(_ context.Context, limits, _ *corev1.LimitRange, _ user.Info) error {
				if limits.Name == "" {
					limits.Name = string(uuid.NewUUID())
				}
				return nil
			},
			Validate:       validateLimitRange,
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

func validateLimitRange(_ context.Context, check *define.Checker, limits, _ *corev1.LimitRange) {
	seen := map[corev1.LimitType]bool{}
	for i := range limits.Spec.Limits {
		at, item := check.At("spec", "limits").Index(i), &limits.Spec.Limits[i]
		define.Unique(at.At("type"), seen, item.Type)
		validateLimitType(at, item)
		validateLimitNames(at, item)
		validateLimitOrder(at, item)
		validateLimitRatios(at.At("maxLimitRequestRatio"), item)
	}
}

func validateLimitType(check *define.Checker, item *corev1.LimitRangeItem) {
	switch item.Type {
	case corev1.LimitTypeContainer:
	case corev1.LimitTypePod:
		if len(item.Default) > 0 {
			check.At("default").Forbidden("may not be specified when `type` is 'Pod'")
		}
		if len(item.DefaultRequest) > 0 {
			check.At("defaultRequest").Forbidden("may not be specified when `type` is 'Pod'")
		}
	case corev1.LimitTypePersistentVolumeClaim:
		_, hasMin := item.Min[corev1.ResourceStorage]
		_, hasMax := item.Max[corev1.ResourceStorage]
		if !hasMin && !hasMax {
			check.At("limits").Required("a claim's limits need a minimum or a maximum of storage")
		}
	default:
		check.At("type").QualifiedName(string(item.Type))
		if !strings.Contains(string(item.Type), "/") {
			check.At("type").Invalid(item.Type, "must be a standard limit type or fully qualified")
		}
	}
}

// limitList is one of the lists of a LimitRangeItem, with the name of its field.
type limitList struct {
	field  string
	values corev1.ResourceList
}

func validateLimitNames(check *define.Checker, item *corev1.LimitRangeItem) {
	lists := []limitList{{"max", item.Max}, {"min", item.Min}, {"maxLimitRequestRatio", item.MaxLimitRequestRatio}}
	if item.Type != corev1.LimitTypePod {
		lists = append(lists, limitList{"default", item.Default}, limitList{"defaultRequest", item.DefaultRequest})
	}
	for _, list := range lists {
		for _, name := range sortedNames(list.values) {
			switch at := check.At(list.field).Key(string(name)); {
			case item.Type == corev1.LimitTypePod || item.Type == corev1.LimitTypeContainer:
				at.ContainerResourceName(name)
			case name != corev1.ResourceStorage:
				validateQuotaName(at, name)
			}
		}
	}
}

// validateLimitOrder requires min <= defaultRequest <= default <= max, of those that are set.
func validateLimitOrder(check *define.Checker, item *corev1.LimitRangeItem) {
	least, most := limitList{"min", item.Min}, limitList{"max", item.Max}
	request, limit := limitList{"defaultRequest", item.DefaultRequest}, limitList{"default", item.Default}
	ordered := func(low, high, blamed limitList) {
		for _, name := range sortedNames(low.values) {
			lower, value := low.values[name], blamed.values[name]
			if higher, set := high.values[name]; set && lower.Cmp(higher) > 0 {
				check.At(blamed.field).Key(string(name)).Invalid(value.String(),
					fmt.Sprintf("%s value %s is greater than %s value %s", low.field, &lower, high.field, &higher))
			}
		}
	}
	ordered(least, most, least)
	if item.Type == corev1.LimitTypePod {
		return
	}
	ordered(least, request, request)
	ordered(request, most, request)
	ordered(request, limit, request)
	ordered(least, limit, limit)
	ordered(limit, most, limit)
	for _, name := range sortedNames(item.DefaultRequest) {
		requested, overcommits := item.DefaultRequest[name], define.IsNativeResource(name) && !define.IsHugePages(name)
		if limited, set := item.Default[name]; set && !overcommits && requested.Cmp(limited) != 0 {
			check.At("defaultRequest").Key(string(name)).Invalid(requested.String(),
				"must equal the default, as the resource cannot be overcommitted")
		}
	}
}

func validateLimitRatios(check *define.Checker, item *corev1.LimitRangeItem) {
	for _, name := range sortedNames(item.MaxLimitRequestRatio) {
		at, ratio := check.Key(string(name)), item.MaxLimitRequestRatio[name]
		if ratio.CmpInt64(1) < 0 {
			at.Invalid(ratio.String(), "must be at least 1")
		}
		least, hasMin := item.Min[name]
		most, hasMax := item.Max[name]
		if hasMin && hasMax && inThousandths(ratio) > 1000*inThousandths(most)/inThousandths(least) {
			at.Invalid(ratio.String(), "must not be greater than max divided by min")
		}
	}
}

// inThousandths gives the usual quantities as whole numbers, so that 300m divided by 100m is exactly 3.
func inThousandths(quantity resource.Quantity) float64 {
	return math.Round(1000 * quantity.AsApproximateFloat64())
}
