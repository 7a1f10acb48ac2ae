package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The plugins in this file run only on request, and each narrows what one field may hold.

// pullingPod returns the Pod of a create, or of an update that gives it a new image, or else nil.
func pullingPod(review *Review) *corev1.Pod {
	pod, old := written[*corev1.Pod](review, "")
	if old != nil && sets.New(imagesOf(old)...).HasAll(imagesOf(pod)...) {
		return nil
	}
	return pod
}

// alwaysPullImages makes each container pull its image, so that none can run one that it has no credentials for.
func alwaysPullImages(_ context.Context, review *Review) error {
	if pod := pullingPod(review); pod != nil {
		for c := range containersOf(&pod.Spec) {
			c.ImagePullPolicy = corev1.PullAlways
		}
	}
	return nil
}

// requireImagePulls refuses a Pod in which a later step has undone alwaysPullImages.
func requireImagePulls(_ context.Context, review *Review) error {
	pod := pullingPod(review)
	if pod == nil {
		return nil
	}
	for c := range containersOf(&pod.Spec) {
		if c.ImagePullPolicy != corev1.PullAlways {
			path := field.NewPath("spec", c.list).Index(c.index).Child("imagePullPolicy")
			return review.Forbid(field.NotSupported(path, c.ImagePullPolicy, []corev1.PullPolicy{corev1.PullAlways}))
		}
	}
	return nil
}

// limitAntiAffinity keeps a Pod from claiming more than one node for itself.
func limitAntiAffinity(_ context.Context, review *Review) error {
	pod, _ := written[*corev1.Pod](review, "")
	if pod == nil || pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		if term.TopologyKey != corev1.LabelHostname {
			return review.Forbid(fmt.Errorf(
				"affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey %v but only key %v is allowed",
				term.TopologyKey, corev1.LabelHostname))
		}
	}
	return nil
}

// addNamespaceNodeSelector keeps a new Pod to the nodes that an annotation of its namespace selects.
func addNamespaceNodeSelector(ctx context.Context, review *Review) error {
	pod := created[*corev1.Pod](review)
	if pod == nil {
		return nil
	}
	namespace, err := namespaceOf(ctx, review)
	if namespace == nil {
		return err
	}
	selector, err := labels.ConvertSelectorToLabelsMap(namespace.Annotations["scheduler.alpha.kubernetes.io/node-selector"])
	switch {
	case err != nil || len(selector) == 0:
		return err
	case labels.Conflicts(selector, pod.Spec.NodeSelector):
		return review.Forbid(errors.New("pod node label selector conflicts with its namespace node label selector"))
	}
	pod.Spec.NodeSelector = labels.Merge(selector, pod.Spec.NodeSelector)
	return nil
}

// denyExternalIPs lets a Service keep or lose its external addresses, and gain none.
func denyExternalIPs(_ context.Context, review *Review) error {
	service, old := written[*corev1.Service](review, "")
	if service == nil {
		return nil
	}
	kept := sets.New[string]()
	if old != nil {
		kept.Insert(old.Spec.ExternalIPs...) //nolint:staticcheck // the field is still served
	}
	//nolint:staticcheck // as above, and the API's wording
	if slices.ContainsFunc(service.Spec.ExternalIPs, func(address string) bool { return !kept.Has(address) }) {
		return review.Forbid(errors.New("Use of external IPs is denied by admission control"))
	}
	return nil
}

func denyAll(_ context.Context, review *Review) error {
	return review.Forbid(errors.New("admission control is denying all modifications"))
}
