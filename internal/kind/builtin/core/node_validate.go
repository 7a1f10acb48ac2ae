package core

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
)

func validateNode(ctx context.Context, check *define.Checker, node, old *corev1.Node) {
	if hasEmptySwap(node) {
		strictUnlessOutdated(check).At("metadata", "nodeSwapStatus", "capacity").
			Invalid(*node.Status.NodeInfo.Swap.Capacity, "must be greater than 0")
	}
	validateNodeOnAnyPath(ctx, check, node, old)
}

// strictUnlessOutdated is for the two faults that Kubernetes stores and then holds against an update: a write to the
// status may set a swap capacity of 0, and a create may repeat an address. Earlier releases let such a Node be updated.
func strictUnlessOutdated(check *define.Checker) *define.Checker {
	if check.Outdated() {
		return check
	}
	return check.Strict()
}

func hasStorableFault(node *corev1.Node) bool {
	addresses := node.Status.Addresses
	return hasEmptySwap(node) || sets.New(addresses...).Len() < len(addresses)
}

func hasEmptySwap(node *corev1.Node) bool {
	swap := node.Status.NodeInfo.Swap
	return swap != nil && ptr.Deref(swap.Capacity, 1) <= 0
}

// validateNodeOnAnyPath covers the status too, which a create sets.
func validateNodeOnAnyPath(_ context.Context, check *define.Checker, node, old *corev1.Node) {
	// kube-apiserver reports taints under metadata, as it does swap.
	metadata := check.At("metadata")
	validateNodeAnnotations(metadata.At("annotations"), node.Annotations)
	validateTaints(metadata.At("taints"), node.Spec.Taints)
	for _, name := range sortedNames(node.Status.Capacity) {
		check.At("status", "capacity", string(name)).ResourceQuantity(name, node.Status.Capacity[name])
	}
	for _, name := range sortedNames(node.Status.Allocatable) {
		check.At("status", "allocatable", string(name)).ResourceQuantity(name, node.Status.Allocatable[name])
	}
	validatePodCIDRs(check.At("spec", "podCIDRs"), node.Spec.PodCIDRs)
	if old != nil {
		validateNodeUpdate(check, node, old)
	}
}

func validateNodeUpdate(check *define.Checker, node, old *corev1.Node) {
	addresses := map[corev1.NodeAddress]bool{}
	for i, address := range node.Status.Addresses {
		define.Unique(strictUnlessOutdated(check).At("status", "addresses").Index(i), addresses, address)
	}
	check = check.At("spec")
	if len(old.Spec.PodCIDRs) > 0 && !slices.Equal(old.Spec.PodCIDRs, node.Spec.PodCIDRs) {
		check.At("podCIDRs").Forbidden(`node updates may not change podCIDR except from "" to valid`)
	}
	if old.Spec.ProviderID != "" && old.Spec.ProviderID != node.Spec.ProviderID {
		check.At("providerID").Forbidden(`node updates may not change providerID except from "" to valid`)
	}
	if old.Spec.DoNotUseExternalID != node.Spec.DoNotUseExternalID {
		check.At("externalID").Forbidden("may not be updated")
	}
}

func validateTaints(check *define.Checker, taints []corev1.Taint) {
	seen := map[corev1.Taint]bool{}
	for i, taint := range taints {
		at := check.Index(i)
		at.At("key").QualifiedName(taint.Key)
		at.At("value").Invalid(taint.Value, validation.IsValidLabelValue(taint.Value)...)
		if at.At("effect").NotEmpty(string(taint.Effect)) {
			pods.ValidateTaintEffect(at.At("effect"), taint.Effect)
		}
		define.Unique(at, seen, corev1.Taint{Key: taint.Key, Effect: taint.Effect})
	}
}

func validatePodCIDRs(check *define.Checker, blocks []string) {
	for i, block := range blocks {
		check.Index(i).ValidCIDR(block)
	}
	if len(blocks) < 2 {
		return
	}
	dualStack, err := netutils.IsDualStackCIDRStrings(blocks)
	if err != nil {
		check.Add(field.InternalError(check.Path, err))
	}
	if !dualStack || len(blocks) > 2 {
		check.Invalid(blocks, "may specify no more than one CIDR for each IP family")
	}
}

// validateNodeAnnotations checks the annotations in which early schedulers read JSON.
func validateNodeAnnotations(check *define.Checker, annotations map[string]string) {
	if metavalidation.ValidateAnnotationsSize(annotations) != nil {
		return // the rules of metadata refuse them, and they would be costly to decode
	}
	if text := annotations[corev1.TaintsAnnotationKey]; text != "" {
		var taints []corev1.Taint
		if err := json.Unmarshal([]byte(text), &taints); err != nil {
			check.Invalid(corev1.TaintsAnnotationKey, err.Error())
		} else {
			validateTaints(check.At(corev1.TaintsAnnotationKey), taints)
		}
	}
	if text := annotations[corev1.PreferAvoidPodsAnnotationKey]; text != "" {
		var avoided corev1.AvoidPods
		if err := json.Unmarshal([]byte(text), &avoided); err != nil {
			check.At("AvoidPods").Invalid(corev1.PreferAvoidPodsAnnotationKey, err.Error())
			return
		}
		for i, entry := range avoided.PreferAvoidPods {
			at := check.At(corev1.PreferAvoidPodsAnnotationKey).Index(i).At("PodSignature")
			if owner := entry.PodSignature.PodController; owner == nil {
				at.Required("")
			} else if !ptr.Deref(owner.Controller, false) {
				at.At("PodController", "Controller").Invalid(false, "must point to a controller")
			}
		}
	}
}
