package admission

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/storage/view"
)

// The finalizers that keep a claim, a volume or a class of attributes while it is in use.
const (
	ClaimProtection           = "kubernetes.io/pvc-protection"
	VolumeProtection          = "kubernetes.io/pv-protection"
	AttributesClassProtection = "kubernetes.io/vac-protection"
)

type storageClass = storagev1.StorageClass

// protectStorage gives a new object its finalizer.
func protectStorage(_ context.Context, review *Review) error {
	if review.Operation != admissionv1.Create {
		return nil
	}
	var finalizer string
	switch review.Object.(type) {
	case *corev1.PersistentVolume:
		finalizer = VolumeProtection
	case *corev1.PersistentVolumeClaim:
		finalizer = ClaimProtection
	case *storagev1.VolumeAttributesClass:
		finalizer = AttributesClassProtection
	default:
		return nil
	}
	if finalizers := review.Object.GetFinalizers(); !slices.Contains(finalizers, finalizer) {
		review.Object.SetFinalizers(append(finalizers, finalizer))
	}
	return nil
}

// checkClaimResize lets a claim grow only if it is bound, and its class allows expansion.
func checkClaimResize(ctx context.Context, review *Review) error {
	claim, old := written[*corev1.PersistentVolumeClaim](review, "")
	if old == nil || claim.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
		return nil
	}
	if old.Status.Phase != corev1.ClaimBound {
		//nolint:staticcheck // the API's wording
		return review.Forbid(errors.New("Only bound persistent volume claims can be expanded"))
	}
	name := quota.StorageClassOf(claim)
	if name != "" && name == quota.StorageClassOf(old) {
		class, err := view.Get[storageClass](ctx, review.View, storageClasses, "", name)
		if err != nil || (class != nil && ptr.Deref(class.AllowVolumeExpansion, false)) {
			return err
		}
	}
	return review.Forbid(errors.New(
		"only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize"))
}
