package core

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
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
			Prepare:           prepareNode,
			Validate:          validateNode,
			Warnings:          nodeWarnings,
			PrepareStatus:     prepareNodeStatus,
			ValidateStatus:    validateNodeOnAnyPath,
			Lenient:           hasStorableFault,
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

// prepareNode drops the source of the kubelet's configuration, a feature that has been removed,
// unless the Node already has one.
func prepareNode(_ context.Context, node, old *corev1.Node, _ user.Info) error {
	if old == nil || old.Spec.ConfigSource == nil { //nolint:staticcheck // stored Nodes can have it
		node.Spec.ConfigSource = nil //nolint:staticcheck // stored Nodes can have it
	}
	prepareNodeStatus(node, old)
	return nil
}

func prepareNodeStatus(node, old *corev1.Node) {
	if old == nil || old.Status.Config == nil {
		node.Status.Config = nil
	}
}

func nodeWarnings(node, _ *corev1.Node) (warnings []string) {
	if node.Spec.DoNotUseExternalID != "" {
		warnings = append(warnings, "spec.externalID: this field is deprecated, and is unused by Kubernetes")
	}
	for i, block := range node.Spec.PodCIDRs {
		warnings = append(warnings, define.CIDRWarnings(field.NewPath("spec", "podCIDRs").Index(i), block)...)
	}
	return warnings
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
