package admission

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/storage/view"
)

// The finalizers that keep a volume, or a claim, while it is in use.
const (
	ClaimProtection  = "kubernetes.io/pvc-protection"
	VolumeProtection = "kubernetes.io/pv-protection"
)

// Defaults is the step that gives built-in objects what Kubernetes' own admission plugins do.
// It changes the object in place, and can run on it twice.
func Defaults(ctx context.Context, review *Review) (err error) {
	if review.Subresource != "" || review.Kind.Definition != nil {
		return nil
	}
	if pod, isPod := review.Object.(*corev1.Pod); isPod {
		tolerateOutages(pod)
		return prioritize(ctx, review, pod)
	}
	if review.Operation != admissionv1.Create {
		return nil
	}
	switch obj := review.Object.(type) {
	case *corev1.Node:
		notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
		if !slices.ContainsFunc(obj.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&notReady) }) {
			obj.Spec.Taints = append(obj.Spec.Taints, notReady)
		}
	case *corev1.PersistentVolume:
		addFinalizer(&obj.ObjectMeta, VolumeProtection)
	case *corev1.PersistentVolumeClaim:
		addFinalizer(&obj.ObjectMeta, ClaimProtection)
		if obj.Spec.StorageClassName == nil && !metav1.HasAnnotation(obj.ObjectMeta, corev1.BetaStorageClassAnnotation) {
			obj.Spec.StorageClassName, err = defaultClass(
				ctx,
				review.View,
				storageClasses,
				"storageclass.kubernetes.io/is-default-class",
			)
		}
	case *networkingv1.Ingress:
		if obj.Spec.IngressClassName == nil && !metav1.HasAnnotation(obj.ObjectMeta, "kubernetes.io/ingress.class") {
			obj.Spec.IngressClassName, err = defaultClass(
				ctx,
				review.View,
				ingressClasses,
				networkingv1.AnnotationIsDefaultIngressClass,
			)
		}
	}
	return err
}

func addFinalizer(metadata *metav1.ObjectMeta, name string) {
	if !slices.Contains(metadata.Finalizers, name) {
		metadata.Finalizers = append(metadata.Finalizers, name)
	}
}

// defaultClass returns the name of the newest class that has the annotation, or nil.
func defaultClass(ctx context.Context, v view.View, resource, annotation string) (*string, error) {
	classes, err := view.List[metav1.PartialObjectMetadata](ctx, v, resource, "")
	if err != nil {
		return nil, err
	}
	classes = slices.DeleteFunc(
		classes,
		func(class *metav1.PartialObjectMetadata) bool { return class.Annotations[annotation] != "true" },
	)
	if len(classes) == 0 {
		return nil, nil
	}
	return new(slices.MaxFunc(classes, func(a, b *metav1.PartialObjectMetadata) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	}).Name), nil
}

func tolerateOutages(pod *corev1.Pod) {
	const seconds = 300
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key:               key,
				Operator:          corev1.TolerationOpExists,
				Effect:            corev1.TaintEffectNoExecute,
				TolerationSeconds: new(int64(seconds)),
			})
		}
	}
}

// prioritize gives a new Pod the priority of its class, and an updated one that which it had.
func prioritize(ctx context.Context, review *Review, pod *corev1.Pod) error {
	spec := &pod.Spec
	if old, updating := review.Old.(*corev1.Pod); updating {
		if spec.Priority == nil {
			spec.Priority = old.Spec.Priority
		}
		if spec.PreemptionPolicy == nil {
			spec.PreemptionPolicy = old.Spec.PreemptionPolicy
		}
		return nil
	}
	classes, err := view.List[schedulingv1.PriorityClass](ctx, review.View, priorityClasses, "")
	if err != nil {
		return err
	}
	class := &schedulingv1.PriorityClass{}
	if i := slices.IndexFunc(classes, func(c *schedulingv1.PriorityClass) bool {
		return c.Name == spec.PriorityClassName || (spec.PriorityClassName == "" && c.GlobalDefault)
	}); i >= 0 {
		class = classes[i]
	} else if spec.PriorityClassName != "" {
		return review.Forbid(fmt.Errorf("no PriorityClass with name %v was found", spec.PriorityClassName))
	}
	preemption := ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority)
	switch {
	case ptr.Deref(spec.Priority, class.Value) != class.Value:
		return review.Forbid(
			fmt.Errorf(
				"the integer value of priority (%d) must not be provided in pod spec; its PriorityClass gives %d",
				*spec.Priority,
				class.Value,
			),
		)
	case ptr.Deref(spec.PreemptionPolicy, preemption) != preemption:
		return review.Forbid(
			fmt.Errorf(
				"the preemption policy (%s) must not be provided in pod spec; its PriorityClass gives %s",
				*spec.PreemptionPolicy,
				preemption,
			),
		)
	}
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, new(class.Value), &preemption
	return nil
}
