package persistentvolumes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// ValidateClaimSpec checks the spec of a claim, or of a template for claims.
func ValidateClaimSpec(check *define.Checker, spec *corev1.PersistentVolumeClaimSpec) {
	if len(spec.AccessModes) == 0 {
		check.At("accessModes").Required("at least 1 access mode is required")
	}
	for _, mode := range spec.AccessModes {
		define.OneOf(check.At("accessModes"),
			mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
	}
	if len(spec.AccessModes) > 1 && slices.Contains(spec.AccessModes, corev1.ReadWriteOncePod) {
		check.At("accessModes").Forbidden("may not use ReadWriteOncePod with other access modes")
	}
	storage := check.At("resources").Key(string(corev1.ResourceStorage))
	if size, asked := spec.Resources.Requests[corev1.ResourceStorage]; !asked {
		storage.Required("")
	} else if size.Sign() <= 0 {
		storage.Invalid(size.String(), "must be greater than zero")
	}
	check.At("selector").LabelSelector(spec.Selector)
	check.At("storageClassName").DNSSubdomain(define.ValueOr(spec.StorageClassName, ""))
	define.OneOf(check.At("volumeMode"), *spec.VolumeMode,
		corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	check.At("volumeAttributesClassName").DNSSubdomain(define.ValueOr(spec.VolumeAttributesClassName, ""))
	if source := spec.DataSource; source != nil {
		validateDataSource(check.At("dataSource"), define.ValueOr(source.APIGroup, ""), source.Kind, source.Name)
	}
	if source := spec.DataSourceRef; source != nil {
		validateDataSource(check.At("dataSourceRef"), define.ValueOr(source.APIGroup, ""), source.Kind, source.Name)
	}
}

func validateDataSource(check *define.Checker, group, of, name string) {
	check.At("name").NotEmpty(name)
	if check.At("kind").NotEmpty(of) && group == "" && of != "PersistentVolumeClaim" {
		check.Invalid(of, "must be 'PersistentVolumeClaim' when referencing the default apiGroup")
	}
}

func validateClaimStatus(_ context.Context, check *define.Checker, c, _ *claim) {
	for name, size := range c.Status.Capacity {
		check.At("status", "capacity").Key(string(name)).NonNegativeQuantity(size)
	}
}

func validateClaim(_ context.Context, check *define.Checker, c, old *claim) {
	ValidateClaimSpec(check.At("spec"), &c.Spec)
	if old == nil {
		return
	}
	// Reset the mutable fields in a copy, so that any remaining difference is a change to an immutable field.
	rest := c.Spec.DeepCopy()
	if old.Spec.VolumeName == "" {
		rest.VolumeName = ""
	}
	if old.Spec.StorageClassName == nil {
		rest.StorageClassName = nil
	}
	if old.Status.Phase == corev1.ClaimBound {
		rest.Resources.Requests = old.Spec.Resources.Requests
		rest.VolumeAttributesClassName = old.Spec.VolumeAttributesClassName
	}
	if !define.Equal(*rest, old.Spec) {
		check.At("spec").Forbidden(
			"spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
	}
	size := c.Spec.Resources.Requests.Storage()
	if size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0 {
		check.At("spec", "resources", "requests", "storage").Forbidden("field can not be less than status.capacity")
	}
}
