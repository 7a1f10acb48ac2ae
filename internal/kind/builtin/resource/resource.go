// Package resource defines the kinds of the API group resource.k8s.io.
package resource

import (
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	version := resourcev1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:  version,
			Resource: "deviceclasses",
		}, func(define.Environment) define.Behavior[resourcev1.DeviceClass] {
			return define.Behavior[resourcev1.DeviceClass]{Generation: true, Deletion: define.DeleteReturnsObject()}
		}),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "resourceclaims",
			Namespaced: true,
			Status:     true,
		}, func(define.Environment) define.Behavior[resourcev1.ResourceClaim] {
			return define.Behavior[resourcev1.ResourceClaim]{
				Defaults: func(c *resourcev1.ResourceClaim) { defaultDeviceClaim(&c.Spec) },
				Deletion: define.DeleteReturnsObject(),
			}
		}),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "resourceclaimtemplates",
			Namespaced: true,
		}, func(define.Environment) define.Behavior[resourcev1.ResourceClaimTemplate] {
			return define.Behavior[resourcev1.ResourceClaimTemplate]{
				Defaults: func(t *resourcev1.ResourceClaimTemplate) { defaultDeviceClaim(&t.Spec.Spec) },
				Deletion: define.DeleteReturnsObject(),
			}
		}),
		define.Kind(define.Names{
			Version:  version,
			Resource: "resourceslices",
			Fields:   map[string]string{"spec.nodeName": "", "spec.driver": ""},
		}, func(define.Environment) define.Behavior[resourcev1.ResourceSlice] {
			return define.Behavior[resourcev1.ResourceSlice]{Generation: true, Deletion: define.DeleteReturnsObject()}
		}),
	}
}

func defaultDeviceClaim(spec *resourcev1.ResourceClaimSpec) {
	askForOne := func(mode *resourcev1.DeviceAllocationMode, count *int64) {
		define.OrDefault(mode, resourcev1.DeviceAllocationModeExactCount)
		if *mode == resourcev1.DeviceAllocationModeExactCount {
			define.OrDefault(count, 1)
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
