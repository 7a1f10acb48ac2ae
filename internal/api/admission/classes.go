package admission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// defaultStorageClass gives a new claim that names no class the default one.
func defaultStorageClass(ctx context.Context, review *Review) error {
	claim := created[*corev1.PersistentVolumeClaim](review)
	if claim == nil || claim.Spec.StorageClassName != nil ||
		metav1.HasAnnotation(claim.ObjectMeta, corev1.BetaStorageClassAnnotation) {
		return nil
	}
	classes, err := configured[storageClass](ctx, review.View, storageClasses, "")
	claim.Spec.StorageClassName = DefaultStorageClass(classes)
	return err
}

// DefaultStorageClass returns the name of the class for claims that name none, or nil. It may reorder the slice.
func DefaultStorageClass(classes []*storageClass) *string {
	return newestDefault(classes,
		"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
}

// defaultIngressClass gives a new Ingress that names no class the default one.
func defaultIngressClass(ctx context.Context, review *Review) error {
	ingress := created[*networkingv1.Ingress](review)
	if ingress == nil || ingress.Spec.IngressClassName != nil ||
		metav1.HasAnnotation(ingress.ObjectMeta, "kubernetes.io/ingress.class") {
		return nil
	}
	classes, err := configured[metav1.PartialObjectMetadata](ctx, review.View, ingressClasses, "")
	ingress.Spec.IngressClassName = newestDefault(classes, networkingv1.AnnotationIsDefaultIngressClass)
	return err
}

// newestDefault returns the name of the newest class that has one of the annotations, or nil.
func newestDefault[T metav1.Object](classes []T, annotations ...string) *string {
	classes = slices.DeleteFunc(classes, func(class T) bool {
		return !slices.ContainsFunc(annotations, func(key string) bool { return class.GetAnnotations()[key] == "true" })
	})
	if len(classes) == 0 {
		return nil
	}
	newest := slices.MaxFunc(classes, func(a, b T) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	return new(newest.GetName())
}
