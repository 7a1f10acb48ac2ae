package builtin

import (
	resourcev1 "k8s.io/api/resource/v1"
)

func deviceKinds() []row {
	version := resourcev1.SchemeGroupVersion
	return []row{
		define(names{version: version, resource: "deviceclasses"}, func(Environment) behavior[resourcev1.DeviceClass] {
			return behavior[resourcev1.DeviceClass]{generation: true, deletion: answersWithObject()}
		}),
		define(names{version: version, resource: "resourceclaims", namespaced: true, status: true}, func(Environment) behavior[resourcev1.ResourceClaim] {
			return behavior[resourcev1.ResourceClaim]{defaults: func(c *resourcev1.ResourceClaim) { defaultDeviceClaim(&c.Spec) }, deletion: answersWithObject()}
		}),
		define(names{version: version, resource: "resourceclaimtemplates", namespaced: true}, func(Environment) behavior[resourcev1.ResourceClaimTemplate] {
			return behavior[resourcev1.ResourceClaimTemplate]{
				defaults: func(t *resourcev1.ResourceClaimTemplate) { defaultDeviceClaim(&t.Spec.Spec) }, deletion: answersWithObject(),
			}
		}),
		define(names{version: version, resource: "resourceslices", fields: map[string]string{"spec.nodeName": "", "spec.driver": ""}},
			func(Environment) behavior[resourcev1.ResourceSlice] {
				return behavior[resourcev1.ResourceSlice]{generation: true, deletion: answersWithObject()}
			}),
	}
}

func defaultDeviceClaim(spec *resourcev1.ResourceClaimSpec) {
	askForOne := func(mode *resourcev1.DeviceAllocationMode, count *int64) {
		if orDefault(mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
			orDefault(count, 1)
		}
	}
	for _, request := range spec.Devices.Requests {
		if request.Exactly != nil {
			askForOne(&request.Exactly.AllocationMode, &request.Exactly.Count)
		}
		for i := range request.FirstAvailable {
			askForOne(&request.FirstAvailable[i].AllocationMode, &request.FirstAvailable[i].Count)
		}
	}
}
