package resource

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const maxTaintsIn134 = 4

func validateDevice(check *define.Checker, device *resourcev1.Device) {
	validateLabel(check.At("name"), device.Name)
	const limit = resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice
	if count := len(device.Attributes) + len(device.Capacity); count > limit {
		check.Invalid(count, fmt.Sprintf("must not have more than %d attributes and capacities together", limit))
	}
	validateAttributes(check, device)
	for name, capacity := range device.Capacity {
		at := atKey(check.At("capacity"), name)
		validateAttributeName(at, string(name))
		validateCapacity(at, capacity, ptr.Deref(device.AllowMultipleAllocations, false))
	}
	maxTaints := maxTaintsIn134
	if check.API.Since(35) {
		maxTaints = resourcev1.DeviceTaintsMaxLength
	}
	validateList(check.At("taints"), device.Taints, maxTaints, validateTaint)
	validateBindingConditions(check, device.BindingConditions, device.BindingFailureConditions)
	for name, allocatable := range device.NodeAllocatableResources {
		at := atKey(check.At("nodeAllocatableResources"), name)
		validateNodeResourceName(at, name)
		validateNodeAllocatable(at, allocatable, device)
	}
}

func validateAttributes(check *define.Checker, device *resourcev1.Device) {
	values := 0
	for name, attribute := range device.Attributes {
		at := atKey(check.At("attributes"), name)
		validateAttributeName(at, string(name))
		validateAttribute(at, attribute)
		values += max(1, listLength(attribute))
	}
	if limit := resourcev1.ResourceSliceMaxAttributeValuesPerDevice; values > limit && hasListAttribute(device) {
		check.Invalid(values, fmt.Sprintf("must not have more than %d attribute values", limit))
	}
}

func listLength(a resourcev1.DeviceAttribute) int {
	return len(a.IntValues) + len(a.BoolValues) + len(a.StringValues) + len(a.VersionValues)
}

func hasListAttribute(device *resourcev1.Device) bool {
	for _, attribute := range device.Attributes {
		if listLength(attribute) > 0 {
			return true
		}
	}
	return false
}

func validateAttribute(check *define.Checker, a resourcev1.DeviceAttribute) {
	exactlyOne(check, "the types of value",
		a.IntValue != nil, a.BoolValue != nil, a.StringValue != nil, a.VersionValue != nil,
		len(a.IntValues) > 0, len(a.BoolValues) > 0, len(a.StringValues) > 0, len(a.VersionValues) > 0)
	if a.StringValue != nil {
		check.At("string").MaxBytes(*a.StringValue, resourcev1.DeviceAttributeMaxValueLength)
	}
	if a.VersionValue != nil {
		validateVersion(check.At("version"), *a.VersionValue)
	}
	for i, text := range a.StringValues {
		check.At("strings").Index(i).MaxBytes(text, resourcev1.DeviceAttributeMaxValueLength)
	}
	for i, version := range a.VersionValues {
		validateVersion(check.At("versions").Index(i), version)
	}
}

// validateBindingConditions checks the condition types that let a Pod be bound, and those that make that fail.
func validateBindingConditions(check *define.Checker, success, failure []string) {
	atSuccess, atFailure := check.At("bindingConditions"), check.At("bindingFailureConditions")
	if len(success) == 0 && len(failure) > 0 {
		atSuccess.Invalid(success, "must be set together with bindingFailureConditions")
	}
	if len(failure) == 0 && len(success) > 0 {
		atFailure.Invalid(failure, "must be set together with bindingConditions")
	}
	validateSet(atSuccess, success, resourcev1.BindingConditionsMaxSize, (*define.Checker).QualifiedName)
	validateSet(atFailure, failure, resourcev1.BindingFailureConditionsMaxSize,
		func(at *define.Checker, condition string) {
			at.QualifiedName(condition)
			if slices.Contains(success, condition) {
				at.Invalid(condition, "must not be one of the bindingConditions")
			}
		})
}

func validateNodeResourceName(check *define.Checker, name corev1.ResourceName) {
	standard := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	if !slices.Contains(standard, name) && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
		check.Invalid(name, "must be cpu, memory, ephemeral-storage or a size of huge pages")
	}
}

// validateNodeAllocatable leaves it to the generated rules which members of a mapping go together.
func validateNodeAllocatable(
	check *define.Checker, allocatable resourcev1.NodeAllocatableResource, device *resourcev1.Device,
) {
	nonNegative := func(at *define.Checker, quantity *apiresource.Quantity) {
		if quantity != nil {
			at.NonNegativeQuantity(*quantity)
		}
	}
	if allocatable.Mapping == nil && allocatable.Overhead == nil {
		check.Required("at least one of mapping and overhead is required")
	}
	if overhead := allocatable.Overhead; overhead != nil {
		nonNegative(check.At("overhead", "perPod"), overhead.PerPod)
		nonNegative(check.At("overhead", "perContainer"), overhead.PerContainer)
	}
	mapping := allocatable.Mapping
	if mapping == nil {
		return
	}
	nonNegative(check.At("mapping", "capacityMultiplier"), mapping.CapacityMultiplier)
	nonNegative(check.At("mapping", "deviceMultiplier"), mapping.DeviceMultiplier)
	if key := mapping.CapacityKey; key != nil {
		if _, exists := device.Capacity[*key]; !exists {
			check.At("mapping", "capacityKey").Invalid(*key, "must be one of the device's capacities")
		}
	}
}
