package admission

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/coracle/coracle/internal/bounds"
)

// enforceLimits holds a Pod or a claim to the LimitRanges of its namespace, and reports the first that it breaks.
func enforceLimits(ctx context.Context, review *Review) error {
	pod := limitedPod(review)
	claim, old := written[*corev1.PersistentVolumeClaim](review, "")
	if pod == nil && (claim == nil || (old != nil && old.DeletionTimestamp != nil)) {
		return nil
	}
	ranges, err := configured[corev1.LimitRange](ctx, review.View, limitRanges, review.Namespace)
	if err != nil || len(ranges) == 0 {
		return err
	}
	subjects := limitSubjects(pod, claim)
	for _, limitRange := range ranges {
		var check limitCheck
		for _, item := range limitRange.Spec.Limits {
			for _, stated := range subjects[item.Type] {
				if ctx.Err() == nil && len(check.breaches) < bounds.MaxCauses {
					check.item(item, stated)
				}
			}
		}
		if len(check.breaches) > 0 {
			return review.Forbid(utilerrors.NewAggregate(check.breaches[:min(len(check.breaches), bounds.MaxCauses)]))
		}
	}
	return ctx.Err()
}

// limitSubjects returns the resources that each type of limit applies to. One of the two objects is nil.
func limitSubjects(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) map[corev1.LimitType][]corev1.ResourceRequirements {
	subjects := map[corev1.LimitType][]corev1.ResourceRequirements{}
	if claim != nil {
		size := corev1.ResourceRequirements{Requests: claim.Spec.Resources.Requests}
		subjects[corev1.LimitTypePersistentVolumeClaim] = []corev1.ResourceRequirements{size}
		return subjects
	}
	for _, c := range sizedContainersOf(&pod.Spec) {
		subjects[corev1.LimitTypeContainer] = append(subjects[corev1.LimitTypeContainer], c.Resources)
	}
	options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
	subjects[corev1.LimitTypePod] = []corev1.ResourceRequirements{{
		Requests: resourcehelper.PodRequests(pod, options),
		Limits:   resourcehelper.PodLimits(pod, options),
	}}
	return subjects
}

// limitCheck collects the ways in which an object breaks one LimitRange.
type limitCheck struct{ breaches []error }

// amount is a request or a limit, which an object may leave out.
type amount struct {
	noun     string
	quantity resource.Quantity
	stated   bool
}

func amountsOf(stated corev1.ResourceRequirements, name corev1.ResourceName) (request, limit amount) {
	request.noun, limit.noun = "request", "limit"
	request.quantity, request.stated = stated.Requests[name]
	limit.quantity, limit.stated = stated.Limits[name]
	return request, limit
}

func (c *limitCheck) item(item corev1.LimitRangeItem, stated corev1.ResourceRequirements) {
	const below, above = -1, 1
	for _, name := range slices.Sorted(maps.Keys(item.Min)) {
		request, limit := amountsOf(stated, name)
		if breach := crosses(item.Min[name], below, request, limit); breach != "" {
			c.add("minimum "+string(name)+" usage", item.Type, item.Min[name], breach)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(item.Max)) {
		optional, required := amountsOf(stated, name)
		if item.Type == corev1.LimitTypePersistentVolumeClaim {
			optional, required = required, optional // a claim is measured by its request
		}
		if breach := crosses(item.Max[name], above, required, optional); breach != "" {
			c.add("maximum "+string(name)+" usage", item.Type, item.Max[name], breach)
		}
	}
	if item.Type == corev1.LimitTypePersistentVolumeClaim {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(item.MaxLimitRequestRatio)) {
		request, limit := amountsOf(stated, name)
		if breach := exceedsRatio(item.MaxLimitRequestRatio[name], request, limit); breach != "" {
			c.add(string(name)+" max limit to request ratio", item.Type, item.MaxLimitRequestRatio[name], breach)
		}
	}
}

func (c *limitCheck) add(rule string, per corev1.LimitType, bound resource.Quantity, breach string) {
	c.breaches = append(c.breaches, fmt.Errorf("%s per %s is %s%s", rule, per, bound.String(), breach))
}

// crosses returns the end of a message if the required amount is missing, or if an amount lies on the given side of a bound.
func crosses(bound resource.Quantity, side int, required, optional amount) string {
	if !required.stated {
		return ".  No " + required.noun + " is specified"
	}
	for _, each := range []amount{required, optional} {
		if each.stated && each.quantity.Cmp(bound) == side {
			return ", but " + each.noun + " is " + each.quantity.String()
		}
	}
	return ""
}

// exceedsRatio returns the end of a message if the limit is too large a multiple of the request, or if either is missing.
func exceedsRatio(bound resource.Quantity, request, limit amount) string {
	for _, each := range []amount{request, limit} {
		if each.quantity.IsZero() {
			return fmt.Sprintf(", but no %s is specified or %[1]s is 0", each.noun)
		}
	}
	ratio := thousandths(limit.quantity) / thousandths(request.quantity)
	if 1000*ratio > thousandths(bound) {
		return fmt.Sprintf(", but provided ratio is %f", ratio)
	}
	return ""
}

// thousandths does not overflow, as MilliValue does.
func thousandths(quantity resource.Quantity) float64 {
	return math.Round(1000 * quantity.AsApproximateFloat64())
}
