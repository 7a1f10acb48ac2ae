package resource

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kubernetes 1.34 limits the totals of counters, where later versions limit each list and map.
const (
	maxSharedCountersIn134   = 32
	maxDeviceCountersIn134   = 32
	maxConsumedCountersIn134 = 1024
)

// validateCounters checks the counter sets that a slice defines, and what its devices consume.
func validateCounters(check *define.Checker, spec *resourcev1.ResourceSliceSpec) {
	names := map[string]bool{}
	for i, set := range spec.SharedCounters {
		at := check.At("sharedCounters").Index(i)
		uniqueKey(at, "name", names, set.Name)
		at.At("name").DNSLabel(set.Name)
		validateCounterMap(at.At("counters"), set.Counters)
	}
	for i, device := range spec.Devices {
		consumed := map[string]bool{}
		for j, consumption := range device.ConsumesCounters {
			at := check.At("devices").Index(i).At("consumesCounters").Index(j)
			uniqueKey(at, "counterSet", consumed, consumption.CounterSet)
			at.At("counterSet").DNSLabel(consumption.CounterSet)
			validateCounterMap(at.At("counters"), consumption.Counters)
		}
	}
	if !check.API.Since(35) {
		validateLocalCounters(check, spec)
		return
	}
	// The generated rules limit the numbers of sets and of consumptions.
	if len(spec.Devices) > 0 && len(spec.SharedCounters) > 0 {
		check.Invalid(field.OmitValueType{}, "only one of sharedCounters and devices may be set")
	}
}

func validateCounterMap(check *define.Checker, counters map[string]resourcev1.Counter) {
	if len(counters) == 0 {
		check.Required("")
	}
	if check.API.Since(35) {
		check.MaxItems(len(counters), resourcev1.ResourceSliceMaxCountersPerCounterSet)
	}
	for name := range counters {
		validateLabel(atKey(check, name), name)
	}
}

// validateLocalCounters has the rules of Kubernetes 1.34, where a device consumes the counters of its own slice.
func validateLocalCounters(check *define.Checker, spec *resourcev1.ResourceSliceSpec) {
	defined, shared := map[string]map[string]resourcev1.Counter{}, 0
	for _, set := range spec.SharedCounters {
		defined[set.Name] = set.Counters
		shared += len(set.Counters)
	}
	checkCounterTotal(check.At("sharedCounters"), shared, maxSharedCountersIn134)
	inSlice := 0
	for i, device := range spec.Devices {
		inDevice := 0
		for j, consumption := range device.ConsumesCounters {
			validateDefinedCounters(check.At("devices").Index(i).At("consumesCounters").Index(j), consumption, defined)
			inDevice += len(consumption.Counters)
		}
		checkCounterTotal(check.At("devices").Index(i), inDevice, maxDeviceCountersIn134)
		inSlice += inDevice
	}
	checkCounterTotal(check.At("devices"), inSlice, maxConsumedCountersIn134)
}

func validateDefinedCounters(
	check *define.Checker, consumption resourcev1.DeviceCounterConsumption,
	defined map[string]map[string]resourcev1.Counter,
) {
	counters, exists := defined[consumption.CounterSet]
	if !exists {
		check.At("counterSet").Invalid(consumption.CounterSet, "must be one of the slice's sharedCounters")
		return
	}
	for name := range consumption.Counters {
		if _, exists := counters[name]; !exists {
			check.At("counters").Invalid(name, "must be a counter of the set")
		}
	}
}

func checkCounterTotal(check *define.Checker, total, limit int) {
	if total > limit {
		check.Invalid(total, fmt.Sprintf("must not have more than %d counters in all", limit))
	}
}

// validatePartitionTypes requires each device that consumes counters to state its type,
// and all devices of a type to cost the same.
func validatePartitionTypes(check *define.Checker, spec *resourcev1.ResourceSliceSpec) {
	if spec.PartitionTypeAttribute == nil {
		return
	}
	full := string(*spec.PartitionTypeAttribute)
	short := strings.TrimPrefix(full, spec.Driver+"/")
	costs := map[string]map[string]apiresource.Quantity{}
	for i, device := range spec.Devices {
		if len(device.ConsumesCounters) == 0 {
			continue
		}
		at := check.At("devices").Index(i)
		partitionType := cmp.Or(
			device.Attributes[resourcev1.QualifiedName(full)].StringValue,
			device.Attributes[resourcev1.QualifiedName(short)].StringValue)
		if partitionType == nil {
			at.At("attributes").Required("a device that consumes counters needs the string attribute " + full)
			continue
		}
		cost := costOf(&device)
		if usual, seen := costs[*partitionType]; !seen {
			costs[*partitionType] = cost
		} else if !maps.EqualFunc(cost, usual, apiresource.Quantity.Equal) {
			at.At("consumesCounters").Invalid(*partitionType, "must equal that of other devices of this type")
		}
	}
}

// costOf adds up what a device consumes of each counter, from whichever sets.
func costOf(device *resourcev1.Device) map[string]apiresource.Quantity {
	cost := map[string]apiresource.Quantity{}
	for _, consumption := range device.ConsumesCounters {
		for name, counter := range consumption.Counters {
			sum := cost[name]
			sum.Add(counter.Value)
			cost[name] = sum
		}
	}
	return cost
}
