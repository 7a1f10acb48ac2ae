package persistentvolumes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// ValidateClaimSpec checks the spec of a claim, or of a template for claims.
func ValidateClaimSpec(check *define.Checker, spec *corev1.PersistentVolumeClaimSpec) {
	validateSourceGroups(check, spec)
	validateRequest(check, spec)
}

// validateRequest has the rules of a claim's spec that an update is held to as well.
func validateRequest(check *define.Checker, spec *corev1.PersistentVolumeClaimSpec) {
	validateAccessModes(check.At("accessModes"), spec.AccessModes)
	storage := check.At("resources").Key(string(corev1.ResourceStorage))
	if size, asked := spec.Resources.Requests[corev1.ResourceStorage]; asked {
		validatePositive(storage, size)
	} else {
		storage.Required("")
	}
	check.At("selector").LabelSelector(spec.Selector)
	check.At("storageClassName").DNSSubdomain(ptr.Deref(spec.StorageClassName, ""))
	check.At("volumeAttributesClassName").DNSSubdomain(ptr.Deref(spec.VolumeAttributesClassName, ""))
	ValidateVolumeMode(check.At("volumeMode"), spec.VolumeMode)
	validateDataSources(check, spec)
}

func validateAccessModes(check *define.Checker, modes []corev1.PersistentVolumeAccessMode) {
	if len(modes) == 0 {
		check.Required("at least 1 access mode is required")
	}
	for _, mode := range modes {
		ValidateAccessMode(check, mode)
	}
	isShared := func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode == corev1.ReadOnlyMany || mode == corev1.ReadWriteMany || mode == corev1.ReadWriteOnce
	}
	if slices.Contains(modes, corev1.ReadWriteOncePod) && slices.ContainsFunc(modes, isShared) {
		check.Forbidden("may not use ReadWriteOncePod with other access modes")
	}
}

// ValidateAccessMode requires a known access mode.
func ValidateAccessMode(check *define.Checker, mode corev1.PersistentVolumeAccessMode) {
	define.OneOf(check, mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
}

// ValidateVolumeMode requires a known volume mode, and allows nil.
func ValidateVolumeMode(check *define.Checker, mode *corev1.PersistentVolumeMode) {
	if mode != nil {
		define.OneOf(check, *mode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	}
}

func validatePositive(check *define.Checker, size resource.Quantity) {
	if size.Sign() <= 0 {
		check.Invalid(size.String(), "must be greater than zero")
	}
}

func validateClaim(_ context.Context, check *define.Checker, c, old *claim) {
	if old == nil {
		ValidateClaimSpec(check.At("spec"), &c.Spec)
		return
	}
	validateRequest(check.At("spec"), &c.Spec)
	if !movesClassToField(c, old) {
		check.At("metadata", "annotations", classAnnotation).
			Immutable(c.Annotations[classAnnotation], old.Annotations[classAnnotation])
	}
	if !define.Equal(withoutAllowedChanges(c, old), &old.Spec) {
		check.At("spec").Forbidden(
			"spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	}
	check.At("volumeMode").Immutable(c.Spec.VolumeMode, old.Spec.VolumeMode)
	// A request may be lowered to take back an expansion that has failed.
	size := c.Spec.Resources.Requests.Storage()
	if size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0 {
		check.At("spec", "resources", "requests", "storage").Forbidden("field can not be less than status.capacity")
	}
	class := c.Spec.VolumeAttributesClassName
	if ptr.Deref(class, "") == "" && !ptr.Equal(class, old.Spec.VolumeAttributesClassName) &&
		old.Status.CurrentVolumeAttributesClassName != nil {
		check.At("spec", "volumeAttributesClassName").Forbidden("may not be removed once a class has been applied")
	}
}

// movesClassToField reports whether an update sets storageClassName to the class that the annotation named.
func movesClassToField(c, old *claim) bool {
	class, annotated := old.Annotations[classAnnotation]
	return annotated && old.Spec.StorageClassName == nil && ptr.Equal(c.Spec.StorageClassName, &class) &&
		storageClassOf(c.Annotations, class) == class
}

// withoutAllowedChanges returns a copy of a claim's spec in which each field that may change has its old value.
func withoutAllowedChanges(c, old *claim) *corev1.PersistentVolumeClaimSpec {
	rest := c.Spec.DeepCopy()
	if old.Spec.VolumeName == "" {
		rest.VolumeName = ""
	}
	if class := rest.StorageClassName; class != nil && old.Spec.StorageClassName == nil {
		if storageClassOf(old.Annotations, *class) == *class {
			rest.StorageClassName = nil
		}
	}
	if old.Status.Phase == corev1.ClaimBound {
		rest.VolumeAttributesClassName = old.Spec.VolumeAttributesClassName
		if rest.Resources.Requests != nil {
			rest.Resources.Requests[corev1.ResourceStorage] = *old.Spec.Resources.Requests.Storage()
		}
	}
	return rest
}

func validateClaimStatus(_ context.Context, check *define.Checker, c, _ *claim) {
	check = check.At("status")
	for name, size := range c.Status.Capacity {
		check.At("capacity").Key(string(name)).NonNegativeQuantity(size)
	}
	for name, size := range c.Status.AllocatedResources {
		at := check.At("allocatedResources")
		validateResizedResource(at, name)
		at.Key(string(name)).ResourceQuantity(corev1.ResourceStorage, size)
	}
	for name, state := range c.Status.AllocatedResourceStatuses {
		at := check.At("allocatedResourceStatuses")
		validateResizedResource(at, name)
		define.OneOf(at, state,
			corev1.PersistentVolumeClaimControllerResizeInProgress,
			corev1.PersistentVolumeClaimControllerResizeInfeasible,
			corev1.PersistentVolumeClaimNodeResizePending,
			corev1.PersistentVolumeClaimNodeResizeInProgress, corev1.PersistentVolumeClaimNodeResizeInfeasible)
	}
}

// validateResizedResource allows storage, and the resources of vendors.
func validateResizedResource(check *define.Checker, name corev1.ResourceName) {
	before := len(check.Errors())
	check.QualifiedName(string(name))
	if len(check.Errors()) == before && define.IsNativeResource(name) {
		define.OneOf(check, name, corev1.ResourceStorage)
	}
}
