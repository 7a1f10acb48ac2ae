package storage

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/volumesource"
)

type node = storagev1.CSINode

func describeNode(define.Environment) define.Behavior[node] {
	return define.Behavior[node]{
		Validate:                validateNode,
		ValidateStatus:          validateNodeStatus,
		RequiresResourceVersion: true,
		Deletion:                define.DeleteReturnsObject(),
		Columns: define.WithNameAndAge(
			define.IntColumn("Drivers", func(n *node) int { return len(n.Spec.Drivers) }),
		),
	}
}

func validateNode(_ context.Context, check *define.Checker, n, old *node) {
	names := map[string]bool{}
	for i, each := range n.Spec.Drivers {
		at := check.At("spec", "drivers").Index(i)
		define.Unique(at.At("name"), names, each.Name)
		validateNodeDriver(at, each)
	}
	if old != nil {
		validateNodeUpdate(check, n, old)
	}
}

func validateNodeDriver(check *define.Checker, installed storagev1.CSINodeDriver) {
	const maxNodeIDBytes = 256
	volumesource.CSIDriverName(check.At("name"), installed.Name)
	if check.At("nodeID").NotEmpty(installed.NodeID) && len(installed.NodeID) > maxNodeIDBytes {
		check.At("nodeID").Invalid(installed.NodeID, "may have at most 256 characters")
	}
	if installed.Allocatable != nil {
		define.NonNegative(check.At("allocatable", "count"), installed.Allocatable.Count)
	}
	// kube-apiserver blames the driver for its keys.
	keys := map[string]bool{}
	for _, key := range installed.TopologyKeys {
		check.NotEmpty(key)
		define.Unique(check, keys, key)
		check.QualifiedName(key)
	}
}

// validateNodeUpdate lets drivers come and go, but not change.
func validateNodeUpdate(check *define.Checker, n, old *node) {
	previous := make(map[string]storagev1.CSINodeDriver, len(old.Spec.Drivers))
	for _, each := range old.Spec.Drivers {
		previous[each.Name] = each
	}
	countMayChange := check.API.Enabled("MutableCSINodeAllocatableCount")
	for _, each := range n.Spec.Drivers {
		was, found := previous[each.Name]
		if countMayChange {
			was.Allocatable = each.Allocatable
		}
		if found && !define.Equal(each, was) {
			check.At("spec", "drivers").Invalid(each, "field is immutable")
		}
	}
}

func validateNodeStatus(_ context.Context, check *define.Checker, n, _ *node) {
	const maxConditions = 16
	names := map[string]bool{}
	for i, health := range n.Status.StorageHealth {
		at := check.At("status", "storageHealth").Index(i)
		volumesource.CSIDriverName(at.At("name"), health.Name)
		define.Unique(at.At("name"), names, health.Name)
		conditions := at.At("healthConditions")
		if !conditions.MaxItems(len(health.HealthConditions), maxConditions) {
			continue
		}
		for j, condition := range health.HealthConditions {
			validateHealthCondition(conditions.Index(j), condition)
		}
	}
}

func validateHealthCondition(check *define.Checker, condition storagev1.StorageHealthCondition) {
	const maxReasonBytes, maxMessageBytes = 256, 1024
	if check.At("status").NotEmpty(string(condition.Status)) {
		define.OneOf(check.At("status"), condition.Status, storagev1.StorageDegraded, storagev1.StorageUnreachable)
	}
	check.At("reason").NotEmpty(condition.Reason)
	check.At("reason").MaxBytes(condition.Reason, maxReasonBytes)
	check.At("message").MaxBytes(condition.Message, maxMessageBytes)
	if condition.AccessMode != nil {
		persistentvolumes.ValidateAccessMode(check.At("accessMode"), *condition.AccessMode)
	}
	persistentvolumes.ValidateVolumeMode(check.At("volumeMode"), condition.VolumeMode)
}
