package resource

import (
	"context"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/api/validate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// maxAllocationConfigs leaves room for the configuration of both a claim and its class.
const maxAllocationConfigs = 2 * resourcev1.DeviceConfigMaxSize

// deviceID identifies an allocated device, or one share of it.
type deviceID struct{ Driver, Pool, Device, Share string }

func idOf(status resourcev1.AllocatedDeviceStatus) deviceID {
	return deviceID{status.Driver, status.Pool, status.Device, ptr.Deref(status.ShareID, "")}
}

func resultsOf(c *claim) []resourcev1.DeviceRequestAllocationResult {
	if c.Status.Allocation == nil {
		return nil
	}
	return c.Status.Allocation.Devices.Results
}

func allocatedTo(c *claim) sets.Set[deviceID] {
	allocated := sets.New[deviceID]()
	for _, result := range resultsOf(c) {
		allocated.Insert(deviceID{result.Driver, result.Pool, result.Device, string(ptr.Deref(result.ShareID, ""))})
	}
	return allocated
}

// prepareClaimStatus drops the status of the devices that this write releases, which their driver may not have done.
func prepareClaimStatus(c, old *claim) {
	metav1.ResetObjectMetaForStatus(c, old)
	released := allocatedTo(old).Difference(allocatedTo(c))
	c.Status.Devices = slices.DeleteFunc(c.Status.Devices, func(status resourcev1.AllocatedDeviceStatus) bool {
		return released.Has(idOf(status))
	})
}

func validateClaimStatus(ctx context.Context, check *define.Checker, c, old *claim) {
	validateReservations(check.At("reservedFor"), c, old)
	allocated, reported := allocatedTo(c), map[deviceID]bool{}
	for i, status := range c.Status.Devices {
		at := check.At("devices").Index(i)
		uniqueKey(at, "deviceID", reported, idOf(status))
		if !allocated.Has(idOf(status)) {
			at.Invalid(idOf(status), "must be a device that is allocated to the claim")
		}
		validateDeviceStatus(ctx, at, status)
	}
	switch at, allocation := check.At("allocation"), c.Status.Allocation; {
	case allocation == nil:
	case old.Status.Allocation != nil:
		at.Immutable(allocation, old.Status.Allocation)
	default:
		validateAllocation(ctx, at, allocation, requestNamesOf(&c.Spec.Devices))
	}
}

func validateReservations(check *define.Checker, c, old *claim) {
	consumers := c.Status.ReservedFor
	uids := map[types.UID]bool{}
	validateList(check, consumers, resourcev1.ResourceClaimReservedForMaxSize,
		func(at *define.Checker, consumer resourcev1.ResourceClaimConsumerReference) {
			at.At("resource").NotEmpty(consumer.Resource)
			at.At("name").NotEmpty(consumer.Name)
			at.At("uid").NotEmpty(string(consumer.UID))
			uniqueKey(at, "uid", uids, consumer.UID)
		})
	switch {
	case len(consumers) > 0 && c.Status.Allocation == nil:
		check.Forbidden("a claim that is not allocated cannot be reserved")
	case c.DeletionTimestamp != nil && !sets.New(old.Status.ReservedFor...).HasAll(consumers...):
		check.Forbidden("a claim that is being deleted cannot get new consumers")
	}
}

func validateAllocation(
	ctx context.Context, check *define.Checker, allocation *resourcev1.AllocationResult, requests requestNames,
) {
	validateList(check.At("devices", "results"), allocation.Devices.Results, resourcev1.AllocationResultsMaxSize,
		func(at *define.Checker, result resourcev1.DeviceRequestAllocationResult) {
			requests.validateReference(at.At("request"), result.Request)
			validateDeviceID(at, result.Driver, result.Pool, result.Device)
			at.Add(validate.UUID(ctx, operation.Operation{}, at.At("shareID").Path, result.ShareID, nil)...)
			validateBindingConditions(at, result.BindingConditions, result.BindingFailureConditions)
			validateSkippedOperations(at.At("skipNodeOperations"), result.SkipNodeOperations)
		})
	validateList(check.At("devices", "config"), allocation.Devices.Config, maxAllocationConfigs,
		func(at *define.Checker, config resourcev1.DeviceAllocationConfiguration) {
			if at.At("source").NotEmpty(string(config.Source)) {
				define.OneOf(at.At("source"), config.Source,
					resourcev1.AllocationConfigSourceClaim, resourcev1.AllocationConfigSourceClass)
			}
			requests.validateReferences(at.At("requests"), config.Requests)
			validateConfiguration(at, config.DeviceConfiguration)
		})
	check.At("nodeSelector").NodeSelector(allocation.NodeSelector)
}

func validateDeviceID(check *define.Checker, driver, pool, device string) {
	validateDriverName(check.At("driver"), driver)
	validatePoolName(check.At("pool"), pool)
	validateLabel(check.At("device"), device)
}

func validateDeviceStatus(ctx context.Context, check *define.Checker, status resourcev1.AllocatedDeviceStatus) {
	validateDeviceID(check, status.Driver, status.Pool, status.Device)
	check.Add(validate.UUID(ctx, operation.Operation{}, check.At("shareID").Path, status.ShareID, nil)...)
	validateConditions(check.At("conditions"), status.Conditions, resourcev1.AllocatedDeviceStatusMaxConditions)
	if status.Data != nil && len(status.Data.Raw) > 0 {
		validateDriverData(check.At("data"), *status.Data, resourcev1.AllocatedDeviceStatusDataMaxLength)
	}
	if status.NetworkData != nil {
		validateNetworkData(check.At("networkData"), status.NetworkData)
	}
}

func validateNetworkData(check *define.Checker, network *resourcev1.NetworkDeviceData) {
	check.At("interfaceName").MaxBytes(network.InterfaceName, resourcev1.NetworkDeviceDataInterfaceNameMaxLength)
	check.At("hardwareAddress").MaxBytes(network.HardwareAddress, resourcev1.NetworkDeviceDataHardwareAddressMaxLength)
	validateSet(check.At("ips"), network.IPs, resourcev1.NetworkDeviceDataMaxIPs, validateInterfaceAddress)
}

func validateInterfaceAddress(check *define.Checker, address string) {
	check.Add(validation.IsValidInterfaceAddress(check.Path, address)...)
}
