package core

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
)

func nodes() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "nodes",
		ShortNames: []string{"no"},
		Status:     true,
		Fields:     map[string]string{"spec.unschedulable": " false"},
	}, func(define.Environment) define.Behavior[corev1.Node] {
		return define.Behavior[corev1.Node]{
			Defaults:          defaultNode,
			Validate:          validateNode,
			ValidateStatus:    validateNodeStatus,
			CreateKeepsStatus: true,
			Columns:           nodeColumns(),
		}
	})
}

func defaultNode(node *corev1.Node) {
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
	define.RoundUpToMilli(node.Status.Capacity, node.Status.Allocatable)
	if spec := &node.Spec; spec.PodCIDR != "" && (len(spec.PodCIDRs) == 0 || spec.PodCIDRs[0] != spec.PodCIDR) {
		spec.PodCIDRs = []string{spec.PodCIDR}
	} else if len(spec.PodCIDRs) > 0 {
		spec.PodCIDR = spec.PodCIDRs[0]
	}
}

func validateNodeStatus(_ context.Context, check *define.Checker, node, _ *corev1.Node) {
	addresses := map[corev1.NodeAddress]bool{}
	for i, address := range node.Status.Addresses {
		define.Unique(check.At("status", "addresses").Index(i), addresses, address)
	}
	for part, list := range map[string]corev1.ResourceList{
		"capacity":    node.Status.Capacity,
		"allocatable": node.Status.Allocatable,
	} {
		for name, quantity := range list {
			check.At("status", part, string(name)).NonNegativeQuantity(quantity)
		}
	}
}

func validateNode(_ context.Context, check *define.Checker, node, old *corev1.Node) {
	seen := map[corev1.Taint]bool{}
	for i, taint := range node.Spec.Taints {
		// The reference reports taints under metadata.
		at, identity := check.At("metadata", "taints").Index(i), corev1.Taint{Key: taint.Key, Effect: taint.Effect}
		check.Add(metav1validation.ValidateLabelName(taint.Key, at.At("key").Path)...)
		at.At("value").Invalid(taint.Value, validation.IsValidLabelValue(taint.Value)...)
		if at.At("effect").NotEmpty(string(taint.Effect)) {
			pods.ValidateTaintEffect(at.At("effect"), taint.Effect)
		}
		define.Unique(at, seen, identity)
	}
	for i, block := range node.Spec.PodCIDRs {
		check.Add(validation.IsValidCIDRForLegacyField(check.At("spec", "podCIDRs").Index(i).Path, block, false, nil)...)
	}
	if old != nil && old.Spec.PodCIDR != "" && !slices.Equal(old.Spec.PodCIDRs, node.Spec.PodCIDRs) {
		check.At("spec", "podCIDRs").Forbidden(`node updates may not change podCIDR except from "" to valid`)
	}
	if old != nil && old.Spec.ProviderID != "" && old.Spec.ProviderID != node.Spec.ProviderID {
		check.At("spec", "providerID").Forbidden(`node updates may not change providerID except from "" to valid`)
	}
}

func nodeColumns() []define.Column[corev1.Node] {
	address := func(name string, of corev1.NodeAddressType) define.Column[corev1.Node] {
		return define.TextColumn(name, func(node *corev1.Node) string {
			i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == of })
			if i >= 0 {
				return node.Status.Addresses[i].Address
			}
			return define.None
		}).Wide()
	}
	const unknown = "<unknown>"
	return []define.Column[corev1.Node]{
		define.NameColumn[corev1.Node](),
		define.TextColumn("Status", nodeStatus),
		define.TextColumn("Roles", nodeRoles),
		define.AgeColumn[corev1.Node](),
		define.TextColumn("Version", func(n *corev1.Node) string { return n.Status.NodeInfo.KubeletVersion }),
		address("Internal-IP", corev1.NodeInternalIP), address("External-IP", corev1.NodeExternalIP),
		define.TextColumn("OS-Image", func(n *corev1.Node) string {
			return cmp.Or(n.Status.NodeInfo.OSImage, unknown)
		}).Wide(),
		define.TextColumn("Kernel-Version", func(n *corev1.Node) string {
			return cmp.Or(n.Status.NodeInfo.KernelVersion, unknown)
		}).Wide(),
		define.TextColumn("Container-Runtime", func(n *corev1.Node) string {
			return cmp.Or(n.Status.NodeInfo.ContainerRuntimeVersion, unknown)
		}).Wide(),
	}
}

func nodeStatus(node *corev1.Node) string {
	status := "Unknown"
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			status = "Ready"
		} else if condition.Type == corev1.NodeReady {
			status = "NotReady"
		}
	}
	if node.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	return status
}

func nodeRoles(node *corev1.Node) string {
	var roles []string
	for label, value := range node.Labels {
		if role, named := strings.CutPrefix(label, "node-role.kubernetes.io/"); named {
			roles = append(roles, role)
		} else if label == "kubernetes.io/role" && value != "" {
			roles = append(roles, value)
		}
	}
	slices.Sort(roles)
	return define.OrNone(strings.Join(slices.Compact(roles), ","))
}
