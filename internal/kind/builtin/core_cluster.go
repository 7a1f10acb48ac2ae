package builtin

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

//nolint:staticcheck // deprecated, and still served
type endpoints = corev1.Endpoints

func clusterKinds() []row {
	core := corev1.SchemeGroupVersion
	return []row{
		define(names{version: core, resource: "nodes", short: []string{"no"}, status: true, fields: map[string]string{"spec.unschedulable": " false"}},
			func(Environment) behavior[corev1.Node] {
				return behavior[corev1.Node]{defaults: defaultNode, validate: validateNode, validateStatus: validateNodeStatus, keepsNewStatus: true, columns: nodeColumns()}
			}),
		define(names{
			version: core, resource: "endpoints", short: []string{"ep"}, namespaced: true,
			warning: "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
		}, func(Environment) behavior[endpoints] {
			return behavior[endpoints]{createOnUpdate: true, columns: aged(text("Endpoints", listEndpoints)), defaults: func(e *endpoints) {
				for _, subset := range e.Subsets {
					for i := range subset.Ports {
						orDefault(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
					}
				}
			}}
		}),
		define(names{version: core, resource: "limitranges", short: []string{"limits"}, namespaced: true}, func(Environment) behavior[corev1.LimitRange] {
			return behavior[corev1.LimitRange]{defaults: defaultLimitRange, createOnUpdate: true, columns: dated[corev1.LimitRange]()}
		}),
		define(names{version: core, resource: "resourcequotas", short: []string{"quota"}, namespaced: true, status: true}, func(Environment) behavior[corev1.ResourceQuota] {
			return behavior[corev1.ResourceQuota]{
				defaults: func(q *corev1.ResourceQuota) { roundUp(q.Spec.Hard, q.Status.Hard, q.Status.Used) }, deletion: answersWithObject(),
			}
		}),
	}
}

func listEndpoints(e *endpoints) string {
	var all []string
	for _, subset := range e.Subsets {
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				all = append(all, net.JoinHostPort(address.IP, strconv.Itoa(int(port.Port))))
			}
		}
	}
	return firstFew(all, none)
}

func defaultLimitRange(limits *corev1.LimitRange) {
	fill := func(list *corev1.ResourceList, from corev1.ResourceList) {
		filled := corev1.ResourceList{}
		maps.Copy(filled, from)
		maps.Copy(filled, *list)
		*list = filled
	}
	for i := range limits.Spec.Limits {
		item := &limits.Spec.Limits[i]
		if item.Type == corev1.LimitTypeContainer {
			fill(&item.Default, item.Max)
			fill(&item.DefaultRequest, item.Default)
			fill(&item.DefaultRequest, item.Min)
		}
		roundUp(item.Max, item.Min, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio)
	}
}

func defaultNode(node *corev1.Node) {
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
	roundUp(node.Status.Capacity, node.Status.Allocatable)
	if spec := &node.Spec; spec.PodCIDR != "" && (len(spec.PodCIDRs) == 0 || spec.PodCIDRs[0] != spec.PodCIDR) {
		spec.PodCIDRs = []string{spec.PodCIDR}
	} else if len(spec.PodCIDRs) > 0 {
		spec.PodCIDR = spec.PodCIDRs[0]
	}
}

func validateNodeStatus(_ context.Context, check *checker, node, _ *corev1.Node) {
	addresses := map[corev1.NodeAddress]bool{}
	for i, address := range node.Status.Addresses {
		unique(check.at("status", "addresses").index(i), addresses, address)
	}
	for part, list := range map[string]corev1.ResourceList{"capacity": node.Status.Capacity, "allocatable": node.Status.Allocatable} {
		for name, quantity := range list {
			check.at("status", part, string(name)).quantity(quantity)
		}
	}
}

func validateNode(_ context.Context, check *checker, node, old *corev1.Node) {
	seen := map[corev1.Taint]bool{}
	for i, taint := range node.Spec.Taints {
		// The reference reports taints under metadata.
		at, identity := check.at("metadata", "taints").index(i), corev1.Taint{Key: taint.Key, Effect: taint.Effect}
		check.add(metav1validation.ValidateLabelName(taint.Key, at.at("key").path)...)
		at.at("value").invalid(taint.Value, validation.IsValidLabelValue(taint.Value)...)
		if at.at("effect").present(string(taint.Effect)) {
			validateEffect(at.at("effect"), taint.Effect)
		}
		unique(at, seen, identity)
	}
	for i, block := range node.Spec.PodCIDRs {
		check.add(validation.IsValidCIDRForLegacyField(check.at("spec", "podCIDRs").index(i).path, block, false, nil)...)
	}
	if old != nil && old.Spec.PodCIDR != "" && !slices.Equal(old.Spec.PodCIDRs, node.Spec.PodCIDRs) {
		check.at("spec", "podCIDRs").forbidden(`node updates may not change podCIDR except from "" to valid`)
	}
	if old != nil && old.Spec.ProviderID != "" && old.Spec.ProviderID != node.Spec.ProviderID {
		check.at("spec", "providerID").forbidden(`node updates may not change providerID except from "" to valid`)
	}
}

func nodeColumns() []column[corev1.Node] {
	address := func(name string, of corev1.NodeAddressType) column[corev1.Node] {
		return text(name, func(node *corev1.Node) string {
			if i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == of }); i >= 0 {
				return node.Status.Addresses[i].Address
			}
			return none
		}).wide()
	}
	const unknown = "<unknown>"
	return []column[corev1.Node]{
		nameColumn[corev1.Node](), text("Status", nodeStatus), text("Roles", nodeRoles), ageColumn[corev1.Node](),
		text("Version", func(n *corev1.Node) string { return n.Status.NodeInfo.KubeletVersion }),
		address("Internal-IP", corev1.NodeInternalIP), address("External-IP", corev1.NodeExternalIP),
		text("OS-Image", func(n *corev1.Node) string { return cmp.Or(n.Status.NodeInfo.OSImage, unknown) }).wide(),
		text("Kernel-Version", func(n *corev1.Node) string { return cmp.Or(n.Status.NodeInfo.KernelVersion, unknown) }).wide(),
		text("Container-Runtime", func(n *corev1.Node) string { return cmp.Or(n.Status.NodeInfo.ContainerRuntimeVersion, unknown) }).wide(),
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
	return orNone(strings.Join(slices.Compact(roles), ","))
}
