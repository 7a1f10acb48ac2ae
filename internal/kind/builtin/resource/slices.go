package resource

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func resourceSlices(define.Environment) define.Behavior[resourceSlice] {
	return define.Behavior[resourceSlice]{
		Generation:            true,
		GenerationCountsGated: true,
		Defaults:              defaultSlice,
		Validate:              validateSlice,
		DeclaredSince:         declaredSince,
		Deletion:              define.DeleteReturnsObject(),
		Columns: define.WithNameAndAge(
			define.TextColumn("Node", func(s *resourceSlice) string { return ptr.Deref(s.Spec.NodeName, "") }),
			define.TextColumn("Driver", func(s *resourceSlice) string { return s.Spec.Driver }),
			define.TextColumn("Pool", func(s *resourceSlice) string { return s.Spec.Pool.Name }),
		),
	}
}

func defaultSlice(s *resourceSlice) {
	for _, device := range s.Spec.Devices {
		for i := range device.Taints {
			defaultTaint(&device.Taints[i])
		}
	}
}

func validateSlice(_ context.Context, check *define.Checker, s, old *resourceSlice) {
	check, spec := check.At("spec"), &s.Spec
	validateDriverName(check.At("driver"), spec.Driver)
	validatePool(check.At("pool"), spec.Pool)
	if old != nil {
		check.At("driver").Immutable(spec.Driver, old.Spec.Driver)
		check.At("pool", "name").Immutable(spec.Pool.Name, old.Spec.Pool.Name)
		check.At("nodeName").Immutable(spec.NodeName, old.Spec.NodeName)
	}
	if selector := spec.NodeSelector; selector != nil && len(selector.NodeSelectorTerms) != 1 {
		check.At("nodeSelector", "nodeSelectorTerms").Invalid(selector.NodeSelectorTerms, "must have exactly one term")
	}
	nodes := nodeSelection{spec.NodeName, spec.NodeSelector, spec.AllNodes}
	perDevice := validateTrueOrUnset(check.At("perDeviceNodeSelection"), spec.PerDeviceNodeSelection)
	exactlyOne(check, "nodeName, nodeSelector, allNodes and perDeviceNodeSelection",
		append(nodes.validate(check), perDevice)...)
	names := map[string]bool{}
	validateList(check.At("devices"), spec.Devices, maxDevices(check, spec),
		func(at *define.Checker, device resourcev1.Device) {
			uniqueKey(at, "name", names, device.Name)
			validateDevice(at, &device)
			validateDeviceNodes(at, &device, perDevice)
		})
	validateCounters(check, spec)
	validatePartitionTypes(check, spec)
	validateSkippedOperations(check.At("skipNodeOperations"), spec.SkipNodeOperations)
}

func validatePool(check *define.Checker, pool resourcev1.ResourcePool) {
	validatePoolName(check.At("name"), pool.Name)
	define.NonNegative(check.At("generation"), &pool.Generation)
	if pool.ResourceSliceCount <= 0 {
		check.At("resourceSliceCount").Invalid(pool.ResourceSliceCount, "must be greater than zero")
	}
}

// maxDevices is lower for a slice whose devices can be large.
func maxDevices(check *define.Checker, spec *resourcev1.ResourceSliceSpec) int {
	isLarge := func(device resourcev1.Device) bool {
		return len(device.Taints) > 0 || len(device.ConsumesCounters) > 0 || hasListAttribute(&device)
	}
	if check.API.Since(35) && slices.ContainsFunc(spec.Devices, isLarge) {
		return resourcev1.ResourceSliceMaxDevicesWithAdvancedFeatures
	}
	return resourcev1.ResourceSliceMaxDevices
}

// nodeSelection has the fields by which a slice, or each of its devices, says which nodes can use it.
type nodeSelection struct {
	name     *string
	selector *corev1.NodeSelector
	all      *bool
}

// validate checks each field, and returns for each whether it selects nodes.
func (n nodeSelection) validate(check *define.Checker) []bool {
	check.At("nodeName").NameIfSet(n.name)
	check.At("nodeSelector").NodeSelector(n.selector)
	return []bool{ptr.Deref(n.name, "") != "", n.selector != nil, validateTrueOrUnset(check.At("allNodes"), n.all)}
}

// validateTrueOrUnset reports whether a member of a union is true, and refuses one that is false.
func validateTrueOrUnset(check *define.Checker, value *bool) bool {
	if value != nil && !*value {
		check.Invalid(false, "must be either unset or true")
	}
	return ptr.Deref(value, false)
}

func validateDeviceNodes(check *define.Checker, device *resourcev1.Device, perDevice bool) {
	const members = "nodeName, nodeSelector and allNodes"
	nodes := nodeSelection{device.NodeName, device.NodeSelector, device.AllNodes}
	if perDevice {
		exactlyOne(check, members, nodes.validate(check)...)
	} else if nodes != (nodeSelection{}) {
		check.Invalid(device.Name, members+" may be set only if the slice has perDeviceNodeSelection")
	}
}

// validateSkippedOperations leaves the values themselves to the generated rules.
func validateSkippedOperations(check *define.Checker, skipped []resourcev1.SkipNodeOperation) {
	skipsUnprepare := slices.Contains(skipped, resourcev1.SkipNodeOperationNodeUnprepareResources) ||
		slices.Contains(skipped, resourcev1.SkipNodeOperationAll)
	if slices.Contains(skipped, resourcev1.SkipNodeOperationNodePrepareResources) && !skipsUnprepare {
		check.Invalid(skipped, "NodePrepareResources can be skipped only together with NodeUnprepareResources")
	}
}
