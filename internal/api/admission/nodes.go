package admission

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/coracle/coracle/internal/storage/view"
)

// nodeNamed returns a Node, or nil. Tests often bind Pods to nodes that do not exist, and such a Pod is let be.
func nodeNamed(ctx context.Context, review *Review, name string) (*corev1.Node, error) {
	if name == "" {
		return nil, nil
	}
	return view.Get[corev1.Node](ctx, review.View, "nodes", "", name)
}

// copyTopologyLabels gives a Pod the zone and the region of its node. A Binding passes them on to its Pod.
func copyTopologyLabels(ctx context.Context, review *Review) error {
	var metadata *metav1.ObjectMeta
	var name string
	if pod := created[*corev1.Pod](review); pod != nil {
		metadata, name = &pod.ObjectMeta, pod.Spec.NodeName
	} else if binding, isBinding := review.Object.(*corev1.Binding); isBinding {
		metadata, name = &binding.ObjectMeta, binding.Target.Name
	}
	node, err := nodeNamed(ctx, review, name)
	if node == nil {
		return err
	}
	LabelTopology(metadata, node)
	return nil
}

// LabelTopology gives a Pod or a Binding the zone and the region of a node.
func LabelTopology(metadata *metav1.ObjectMeta, node *corev1.Node) {
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if value, has := node.Labels[key]; has {
			metav1.SetMetaDataLabel(metadata, key, value)
		}
	}
}

// requireDeclaredFeatures refuses a change to a running Pod that needs a feature which its node has not declared.
func (e *Environment) requireDeclaredFeatures(ctx context.Context, review *Review) error {
	pod, old := written[*corev1.Pod](review, "resize")
	if old == nil {
		pod, old = written[*corev1.Pod](review, "")
	}
	if old == nil || pod.Spec.NodeName == "" || pod.Generation == old.Generation {
		return nil
	}
	features := nodedeclaredfeatures.DefaultFramework
	needed, err := features.InferForPodUpdate(
		&nodedeclaredfeatures.PodInfo{Spec: &old.Spec, Status: &old.Status},
		&nodedeclaredfeatures.PodInfo{Spec: &pod.Spec, Status: &pod.Status},
		version.MajorMinor(1, uint(e.API.Minor())))
	if err != nil || needed.IsEmpty() {
		return err
	}
	node, err := nodeNamed(ctx, review, pod.Spec.NodeName)
	if node == nil {
		return err
	}
	match, err := features.MatchNode(needed, node)
	if err != nil || match.IsMatch {
		return err
	}
	return review.Forbid(fmt.Errorf("the update needs the features %s, which node %q has not declared",
		strings.Join(match.UnsatisfiedRequirements, ", "), node.Name))
}

// checkResizeFitsNode refuses a resize that the Pod's node could never carry out.
func checkResizeFitsNode(ctx context.Context, review *Review) error {
	pod, old := written[*corev1.Pod](review, "resize")
	if old == nil || pod.Generation == old.Generation {
		return nil
	}
	node, err := nodeNamed(ctx, review, pod.Spec.NodeName)
	if node == nil {
		return err
	}
	refuse := func(cause metav1.CauseType, reason error) error {
		refusal := review.Forbid(reason)
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: cause}}
		return refusal
	}
	if system, stated := node.Labels[corev1.LabelOSStable]; stated && system != string(corev1.Linux) {
		return refuse("UnsupportedPlatform",
			fmt.Errorf("only Pods on Linux can be resized, and node %q runs %s", node.Name, system))
	}
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		requested := requests[name]
		if allocatable, stated := node.Status.Allocatable[name]; stated && requested.Cmp(allocatable) > 0 {
			return refuse("NodeCapacity", fmt.Errorf("the Pod would request %s of %s, and node %q has %s allocatable",
				requested.String(), name, node.Name, allocatable.String()))
		}
	}
	return nil
}
