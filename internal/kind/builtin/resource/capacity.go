package resource

import (
	"slices"
	"strconv"

	resourcev1 "k8s.io/api/resource/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const (
	maxValidValues = 10
	// fractionsGate makes a policy count in thousandths. Without it, each quantity is rounded up to an integer.
	fractionsGate = "DRAFractionalCapacityRange"
)

// validateCapacity checks the policy by which requests take their parts of a capacity.
func validateCapacity(check *define.Checker, capacity resourcev1.DeviceCapacity, shared bool) {
	check, policy := check.At("requestPolicy"), capacity.RequestPolicy
	switch {
	case policy == nil:
	case !shared:
		check.Forbidden("may be set only if the device has allowMultipleAllocations")
	case len(policy.ValidValues) > 0 && policy.ValidRange != nil:
		check.Forbidden("may have only one of validValues and validRange")
	case len(policy.ValidValues) == 0 && policy.ValidRange == nil:
	case policy.Default == nil:
		check.At("default").Required("is required with validValues or validRange")
	case policy.ValidRange != nil:
		validateValidRange(check.At("validRange"), policy, capacity.Value)
	default:
		validateValidValues(check.At("validValues"), policy, capacity.Value)
	}
}

func validateValidValues(check *define.Checker, policy *resourcev1.CapacityRequestPolicy, total apiresource.Quantity) {
	values := policy.ValidValues
	check.MaxItems(len(values), maxValidValues)
	seen := map[string]bool{}
	for i, value := range values {
		counted := strconv.FormatInt(value.Value(), 10)
		if check.API.Enabled(fractionsGate) && isFractional(&value) {
			counted = value.String()
		}
		define.Unique(check.Index(i), seen, counted)
		if i > 0 && value.Cmp(values[i-1]) < 0 {
			check.Index(i).Invalid(value.String(), "must not be less than the value before it")
		}
		atMost(check.Index(i), value, total, "the capacity")
	}
	if !slices.ContainsFunc(values, policy.Default.Equal) {
		check.Invalid(policy.Default.String(), "must include the default")
	}
}

func validateValidRange(check *define.Checker, policy *resourcev1.CapacityRequestPolicy, total apiresource.Quantity) {
	bounds, fallback := policy.ValidRange, *policy.Default
	if bounds.Min == nil {
		check.At("min").Required("")
		return
	}
	atMost(check.At("min"), *bounds.Min, total, "the capacity")
	atMost(check.At("min"), *bounds.Min, fallback, "the default")
	if bounds.Max != nil {
		atMost(check.At("max"), *bounds.Max, total, "the capacity")
		if bounds.Max.Cmp(*bounds.Min) < 0 || bounds.Max.Cmp(fallback) < 0 {
			check.At("max").Invalid(bounds.Max.String(), "must not be less than min or the default")
		}
	}
	if bounds.Step != nil {
		validateStep(check.At("step"), policy, total)
	}
}

func validateStep(check *define.Checker, policy *resourcev1.CapacityRequestPolicy, total apiresource.Quantity) {
	bounds := policy.ValidRange
	amount := (*apiresource.Quantity).Value
	if check.API.Enabled(fractionsGate) && isFractional(bounds.Min, bounds.Max, bounds.Step) {
		amount = (*apiresource.Quantity).MilliValue
	}
	step := amount(bounds.Step)
	if step == 0 {
		check.Invalid(bounds.Step.String(), "must not be zero")
		return
	}
	second := bounds.Min.DeepCopy()
	second.Add(*bounds.Step)
	if second.Cmp(total) > 0 {
		check.Invalid(bounds.Step.String(), "one step from min must not exceed the capacity")
	}
	for _, value := range []*apiresource.Quantity{policy.Default, bounds.Max} {
		if value != nil && (amount(value)-amount(bounds.Min))%step != 0 {
			check.Invalid(bounds.Step.String(), value.String()+" must be a whole number of steps from min")
		}
	}
}

func isFractional(quantities ...*apiresource.Quantity) bool {
	return slices.ContainsFunc(quantities, func(quantity *apiresource.Quantity) bool {
		return quantity != nil && quantity.CmpInt64(quantity.Value()) != 0
	})
}

func atMost(check *define.Checker, value, limit apiresource.Quantity, limitName string) {
	if value.Cmp(limit) > 0 {
		check.Invalid(value.String(), "must not be greater than "+limitName)
	}
}
