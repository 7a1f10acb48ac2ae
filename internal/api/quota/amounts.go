package quota

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func units(count int64) resource.Quantity { return *resource.NewQuantity(count, resource.DecimalSI) }

// add raises each amount of a total. Quantities can share their digits, so none is changed in place.
func add(total, more corev1.ResourceList) {
	for name, amount := range more {
		sum := total[name].DeepCopy()
		sum.Add(amount)
		total[name] = sum
	}
}

// subtract lowers the amounts that a total has, and may leave them negative.
func subtract(total, less corev1.ResourceList) {
	for name, amount := range total {
		rest := amount.DeepCopy()
		rest.Sub(less[name])
		total[name] = rest
	}
}

// positivePart returns those of the named amounts that are above zero.
func positivePart(amounts corev1.ResourceList, names []corev1.ResourceName) corev1.ResourceList {
	part := corev1.ResourceList{}
	for _, name := range names {
		if amount := amounts[name]; amount.Sign() > 0 {
			part[name] = amount
		}
	}
	return part
}

func describe(amounts corev1.ResourceList, names []corev1.ResourceName) string {
	pairs := make([]string, len(names))
	for i, name := range names {
		amount := amounts[name]
		pairs[i] = string(name) + "=" + amount.String()
	}
	return strings.Join(pairs, ",")
}
