package quota

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

// perStorageClass goes between the name of a class and one of the names that claims use.
const perStorageClass = ".storageclass.storage.k8s.io/"

// StorageClassOf returns the name of a claim's class, for which an old annotation outranks the field.
func StorageClassOf(claim *corev1.PersistentVolumeClaim) string {
	if name, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]; annotated {
		return name
	}
	return ptr.Deref(claim.Spec.StorageClassName, "")
}

func isStorageName(name corev1.ResourceName) bool {
	if _, rest, perClass := strings.Cut(string(name), perStorageClass); perClass {
		name = corev1.ResourceName(rest)
	}
	return name == corev1.ResourcePersistentVolumeClaims || name == corev1.ResourceRequestsStorage
}

// volumeClaimUsage counts the larger of the requested and the allocated size, as a request can be lowered again
// after an expansion has begun.
func volumeClaimUsage(claim *corev1.PersistentVolumeClaim) corev1.ResourceList {
	size := claim.Spec.Resources.Requests.Storage().DeepCopy()
	if allocated := claim.Status.AllocatedResources.Storage(); allocated.Cmp(size) > 0 {
		size = allocated.DeepCopy()
	}
	size.RoundUp(0)
	used := corev1.ResourceList{corev1.ResourceRequestsStorage: size}
	if class := StorageClassOf(claim); class != "" {
		prefix := corev1.ResourceName(class + perStorageClass)
		used[prefix+corev1.ResourcePersistentVolumeClaims] = units(1)
		used[prefix+corev1.ResourceRequestsStorage] = size
	}
	return used
}

func statusChangesUsage(claim, old *corev1.PersistentVolumeClaim) bool {
	return !claim.Status.AllocatedResources.Storage().Equal(*old.Status.AllocatedResources.Storage()) ||
		!slices.Equal(attributesClassesOf(claim), attributesClassesOf(old))
}

// attributesClassesOf returns the classes of attributes that a claim asks for, has, or is being changed to.
func attributesClassesOf(claim *corev1.PersistentVolumeClaim) []string {
	names := []string{
		ptr.Deref(claim.Spec.VolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.ModifyVolumeStatus, corev1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// deviceUsage counts, for each class, the most devices that a ResourceClaim could be given.
func deviceUsage(claim *resourcev1.ResourceClaim) corev1.ResourceList {
	used := corev1.ResourceList{}
	for _, request := range claim.Spec.Devices.Requests {
		most := map[string]int64{}
		allow := func(class string, mode resourcev1.DeviceAllocationMode, count int64) {
			if mode == resourcev1.DeviceAllocationModeAll {
				count = resourcev1.AllocationResultsMaxSize
			}
			most[class] = max(most[class], count)
		}
		if exact := request.Exactly; exact != nil {
			allow(exact.DeviceClassName, exact.AllocationMode, exact.Count)
		}
		for _, choice := range request.FirstAvailable {
			allow(choice.DeviceClassName, choice.AllocationMode, choice.Count)
		}
		for class, count := range most {
			add(used, corev1.ResourceList{corev1.ResourceName(class + corev1.ResourceClaimsPerClass): units(count)})
		}
	}
	return used
}
