package networking

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type networkPolicy = networkingv1.NetworkPolicy

func describeNetworkPolicy(define.Environment) define.Behavior[networkPolicy] {
	return define.Behavior[networkPolicy]{
		Generation: true,
		Defaults:   defaultNetworkPolicy,
		Validate:   validateNetworkPolicy,
		Warnings:   networkPolicyWarnings,
		Columns: define.WithNameAndAge(
			define.TextColumn("Pod-Selector", func(p *networkPolicy) string {
				return metav1.FormatLabelSelector(&p.Spec.PodSelector)
			}),
		),
	}
}

func defaultNetworkPolicy(policy *networkPolicy) {
	spec := &policy.Spec
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			define.OrNew(&ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}

func validateNetworkPolicy(_ context.Context, check *define.Checker, policy, _ *networkPolicy) {
	check, spec := check.At("spec"), &policy.Spec
	check.At("podSelector").LabelSelector(&spec.PodSelector)
	for i, rule := range spec.Ingress {
		validatePolicyPorts(check.At("ingress").Index(i).At("ports"), rule.Ports)
		validatePeers(check.At("ingress").Index(i).At("from"), rule.From)
	}
	for i, rule := range spec.Egress {
		validatePolicyPorts(check.At("egress").Index(i).At("ports"), rule.Ports)
		validatePeers(check.At("egress").Index(i).At("to"), rule.To)
	}
	if len(spec.PolicyTypes) > 2 {
		check.At("policyTypes").Invalid(spec.PolicyTypes, "may have at most two types")
		return
	}
	for i, direction := range spec.PolicyTypes {
		define.OneOf(check.At("policyTypes").Index(i), direction, networkingv1.PolicyTypeIngress,
			networkingv1.PolicyTypeEgress)
	}
}

func validatePolicyPorts(check *define.Checker, ports []networkingv1.NetworkPolicyPort) {
	for i, port := range ports {
		at := check.Index(i)
		at.At("protocol").Protocol(*port.Protocol)
		if port.Port != nil {
			at.At("port").PortOrName(*port.Port)
		}
		switch end := at.At("endPort"); {
		case port.EndPort == nil:
		case port.Port == nil || port.Port.Type != intstr.Int:
			end.Invalid(*port.EndPort, "may only be set when `port` is a number")
		case *port.EndPort < port.Port.IntVal:
			end.Invalid(*port.EndPort, "must be greater than or equal to `port`")
		default:
			end.Port(*port.EndPort)
		}
	}
}

func validatePeers(check *define.Checker, peers []networkingv1.NetworkPolicyPeer) {
	for i, peer := range peers {
		at := check.Index(i)
		at.At("podSelector").LabelSelector(peer.PodSelector)
		at.At("namespaceSelector").LabelSelector(peer.NamespaceSelector)
		selects := peer.PodSelector != nil || peer.NamespaceSelector != nil
		if peer.IPBlock == nil {
			if !selects {
				at.Required("must specify a peer")
			}
			continue
		}
		validateIPBlock(at.At("ipBlock"), peer.IPBlock)
		if selects {
			at.Forbidden("may not have both an ipBlock and a selector")
		}
	}
}

func validateIPBlock(check *define.Checker, block *networkingv1.IPBlock) {
	if !check.At("cidr").NotEmpty(block.CIDR) {
		return
	}
	check.At("cidr").ValidCIDR(block.CIDR)
	_, whole, err := netutils.ParseCIDRSloppy(block.CIDR)
	if err != nil {
		return
	}
	wholeBits, _ := whole.Mask.Size()
	for i, text := range block.Except {
		at := check.At("except").Index(i)
		at.ValidCIDR(text)
		_, part, err := netutils.ParseCIDRSloppy(text)
		if err != nil {
			continue
		}
		if partBits, _ := part.Mask.Size(); partBits <= wholeBits || !whole.Contains(part.IP) {
			at.Invalid(text, "must be a strict subset of `cidr`")
		}
	}
}

func networkPolicyWarnings(policy, _ *networkPolicy) (warnings []string) {
	for i, rule := range policy.Spec.Ingress {
		warnings = append(warnings, peerWarnings(field.NewPath("spec", "ingress").Index(i).Child("from"), rule.From)...)
	}
	for i, rule := range policy.Spec.Egress {
		warnings = append(warnings, peerWarnings(field.NewPath("spec", "egress").Index(i).Child("to"), rule.To)...)
	}
	return warnings
}

func peerWarnings(path *field.Path, peers []networkingv1.NetworkPolicyPeer) (warnings []string) {
	for i, peer := range peers {
		if peer.IPBlock == nil {
			continue
		}
		block := path.Index(i).Child("ipBlock")
		warnings = append(warnings, define.CIDRWarnings(block.Child("cidr"), peer.IPBlock.CIDR)...)
		for j, text := range peer.IPBlock.Except {
			warnings = append(warnings, define.CIDRWarnings(block.Child("except").Index(j), text)...)
		}
	}
	return warnings
}
