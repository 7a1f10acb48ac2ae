package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/coracle/coracle/internal/storage/view"
)

const wrongOverhead = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead"

// applyRuntimeClass gives a new Pod the overhead of its class, and the class's constraints on scheduling.
func applyRuntimeClass(ctx context.Context, review *Review) error {
	pod := created[*corev1.Pod](review)
	if pod == nil {
		return nil
	}
	class, err := runtimeClassOf(ctx, review, pod)
	if class == nil {
		return err
	}
	if class.Overhead != nil {
		if len(pod.Spec.Overhead) > 0 && !equality.Semantic.DeepEqual(pod.Spec.Overhead, class.Overhead.PodFixed) {
			return review.Forbid(errors.New(wrongOverhead))
		}
		pod.Spec.Overhead = class.Overhead.PodFixed.DeepCopy()
	}
	if class.Scheduling == nil {
		return nil
	}
	if err := addScheduling(&pod.Spec, class.Scheduling); err != nil {
		return review.Forbid(err)
	}
	return nil
}

func addScheduling(spec *corev1.PodSpec, scheduling *nodev1.Scheduling) error {
	for _, key := range slices.Sorted(maps.Keys(scheduling.NodeSelector)) {
		wanted := scheduling.NodeSelector[key]
		if stated, has := spec.NodeSelector[key]; has && stated != wanted {
			return fmt.Errorf("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%[1]s] = %[3]s",
				key, wanted, stated)
		}
	}
	if count := len(spec.Tolerations) + len(scheduling.Tolerations); count > maxMergedTolerations {
		return fmt.Errorf("the Pod and its RuntimeClass have %d tolerations; limit is %d", count, maxMergedTolerations)
	}
	if len(scheduling.NodeSelector) > 0 {
		spec.NodeSelector = labels.Merge(spec.NodeSelector, scheduling.NodeSelector)
	}
	spec.Tolerations = mergeTolerations(spec.Tolerations, scheduling.Tolerations)
	return nil
}

// checkOverhead refuses a new Pod whose overhead is not that of its class.
func checkOverhead(ctx context.Context, review *Review) error {
	pod := created[*corev1.Pod](review)
	if pod == nil {
		return nil
	}
	class, err := runtimeClassOf(ctx, review, pod)
	switch {
	case err != nil:
		return err
	case class != nil && class.Overhead != nil:
		if !equality.Semantic.DeepEqual(pod.Spec.Overhead, class.Overhead.PodFixed) {
			return review.Forbid(errors.New(wrongOverhead))
		}
	case pod.Spec.Overhead != nil:
		return review.Forbid(errors.New("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"))
	}
	return nil
}

// runtimeClassOf returns nil for a Pod that names no class, and refuses one whose class is missing.
func runtimeClassOf(ctx context.Context, review *Review, pod *corev1.Pod) (*nodev1.RuntimeClass, error) {
	name := pod.Spec.RuntimeClassName
	if name == nil {
		return nil, nil
	}
	if *name == "" {
		return nil, errors.New("spec.runtimeClassName: resource name may not be empty") // a 500, as on kube-apiserver
	}
	class, err := view.Get[nodev1.RuntimeClass](ctx, review.View, runtimeClasses, "", *name)
	if err == nil && class == nil {
		err = review.Forbid(fmt.Errorf("pod rejected: RuntimeClass %q not found", *name))
	}
	return class, err
}
