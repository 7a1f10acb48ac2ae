package services

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func familyOf(address netip.Addr) corev1.IPFamily {
	if address.Is4() {
		return corev1.IPv4Protocol
	}
	return corev1.IPv6Protocol
}

func otherFamily(family corev1.IPFamily) corev1.IPFamily {
	if family == corev1.IPv4Protocol {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// needsNoRange reports whether a Service uses none of the cluster's addresses, and so can have any family.
func needsNoRange(spec *corev1.ServiceSpec) bool { return isHeadless(spec) && len(spec.Selector) == 0 }

func isSingleStack(spec *corev1.ServiceSpec) bool {
	return spec.IPFamilyPolicy != nil && *spec.IPFamilyPolicy == corev1.IPFamilyPolicySingleStack
}

// chooseFamilies completes ipFamilyPolicy and ipFamilies, from the addresses and from the cluster's ranges.
func (a *allocator) chooseFamilies() error {
	for _, step := range []func(){a.choosePolicy, a.followPolicy, a.completeFamilies} {
		step()
		if err := a.refusal(); err != nil {
			return err
		}
	}
	return nil
}

func (a *allocator) choosePolicy() {
	policy := corev1.IPFamilyPolicySingleStack
	if a.old != nil && a.old.IPFamilyPolicy != nil {
		policy = *a.old.IPFamilyPolicy
	} else if needsNoRange(a.spec) {
		policy = corev1.IPFamilyPolicyRequireDualStack
	}
	define.OrNew(&a.spec.IPFamilyPolicy, policy)
	var known []string
	if a.old != nil {
		known = a.old.ClusterIPs
	}
	validateAddressing(a.check, a.spec, known)
}

// followPolicy holds the number of addresses and families to the policy, and names the family of each address.
func (a *allocator) followPolicy() {
	spec, policy := a.spec, a.check.At("ipFamilyPolicy")
	switch {
	case a.old == nil:
	case isSingleStack(spec):
		spec.ClusterIPs = primaryIfSame(spec.ClusterIPs, a.old.ClusterIPs)
		spec.IPFamilies = primaryIfSame(spec.IPFamilies, a.old.IPFamilies)
	case isShortened(spec.ClusterIPs, a.old.ClusterIPs), isShortened(spec.IPFamilies, a.old.IPFamilies):
		policy.Invalid(spec.IPFamilyPolicy, "must be 'SingleStack' for the Service to give up its second family")
	}
	if isSingleStack(spec) && max(len(spec.ClusterIPs), len(spec.IPFamilies)) > 1 {
		policy.Invalid(spec.IPFamilyPolicy, "must be 'RequireDualStack' or 'PreferDualStack' for two families")
	}
	if isHeadless(spec) {
		return
	}
	for i := len(spec.IPFamilies); i < len(spec.ClusterIPs); i++ {
		family := familyOf(define.ParseIP(spec.ClusterIPs[i]))
		if !a.rangeOf(family).IsValid() {
			a.check.At("clusterIPs").Index(i).Invalid(spec.ClusterIPs,
				fmt.Sprintf("%s is not configured on this cluster", family))
		}
		spec.IPFamilies = append(spec.IPFamilies, family)
	}
}

// primaryIfSame drops the second item of a list that an update has not changed.
func primaryIfSame[T comparable](items, old []T) []T {
	if len(items) > 1 && slices.Equal(items, old) {
		return items[:1]
	}
	return items
}

// isShortened does not count a list that is omitted.
func isShortened[T any](items, old []T) bool { return len(items) > 0 && len(items) < len(old) }

func (a *allocator) completeFamilies() {
	spec, canHaveBoth := a.spec, true
	if !needsNoRange(spec) {
		canHaveBoth = a.env.SecondaryServiceRange.IsValid()
		if *spec.IPFamilyPolicy == corev1.IPFamilyPolicyRequireDualStack && !canHaveBoth {
			a.check.At("ipFamilyPolicy").Invalid(spec.IPFamilyPolicy,
				"this cluster is not configured for dual-stack services")
		}
		for i, family := range spec.IPFamilies {
			if !a.rangeOf(family).IsValid() {
				a.check.At("ipFamilies").Index(i).Invalid(family, "not configured on this cluster")
			}
		}
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{familyOf(a.env.ServiceRange.Addr())}
	}
	if len(spec.IPFamilies) == 1 && canHaveBoth && !isSingleStack(spec) {
		spec.IPFamilies = append(spec.IPFamilies, otherFamily(spec.IPFamilies[0]))
	}
}

// validateAddressing checks that clusterIP, clusterIPs, ipFamilies and ipFamilyPolicy agree, whatever the cluster has.
// The addresses that are known from the stored Service may keep an irregular form.
func validateAddressing(check *define.Checker, spec *corev1.ServiceSpec, known []string) {
	if len(spec.ClusterIPs) > 0 && (spec.ClusterIP == "" || spec.ClusterIP != spec.ClusterIPs[0]) {
		check.At("clusterIPs").Invalid(spec.ClusterIPs, "first value must match `clusterIP`, which must be set too")
	}
	seen := map[corev1.IPFamily]bool{}
	for i, family := range spec.IPFamilies {
		define.OneOf(check.At("ipFamilies").Index(i), family, corev1.IPv4Protocol, corev1.IPv6Protocol)
		define.Unique(check.At("ipFamilies").Index(i), seen, family)
	}
	if spec.IPFamilyPolicy != nil {
		define.OneOf(check.At("ipFamilyPolicy"), *spec.IPFamilyPolicy, corev1.IPFamilyPolicyPreferDualStack,
			corev1.IPFamilyPolicyRequireDualStack, corev1.IPFamilyPolicySingleStack)
	}
	validateClusterIPs(check.At("clusterIPs"), spec, known)
}

func validateClusterIPs(check *define.Checker, spec *corev1.ServiceSpec, known []string) {
	addresses, wellFormed := spec.ClusterIPs, true
	for i, address := range addresses {
		if (i == 0 && isHeadless(spec)) || slices.Contains(known, address) {
			continue
		}
		wellFormed = check.Index(i).ValidIP(address) && wellFormed
	}
	if isHeadless(spec) && len(addresses) > 1 {
		check.Invalid(addresses, "'None' must be the only value")
	} else if len(addresses) > 2 {
		check.Invalid(addresses, "may hold at most 2 values")
	}
	if isHeadless(spec) || !wellFormed {
		return
	}
	if len(addresses) == 2 && define.ParseIP(addresses[0]).Is4() == define.ParseIP(addresses[1]).Is4() {
		check.Invalid(addresses, "may have only one address of each IP family")
	}
	for i, family := range spec.IPFamilies[:min(len(spec.IPFamilies), len(addresses))] {
		if family == otherFamily(familyOf(define.ParseIP(addresses[i]))) {
			check.Index(i).Invalid(addresses[i], fmt.Sprintf("must be an %s address, as `ipFamilies[%d]` says",
				family, i))
		}
	}
}

// validateAddressingUpdate lets a Service gain or lose a second family, and refuses any other change.
func validateAddressingUpdate(check *define.Checker, spec, old *corev1.ServiceSpec) {
	const fixed = "may not change once set"
	for i := range min(len(spec.ClusterIPs), len(old.ClusterIPs)) {
		if spec.ClusterIPs[i] != old.ClusterIPs[i] {
			check.At("clusterIPs").Index(i).Invalid(spec.ClusterIPs, fixed)
		}
	}
	if isHeadless(spec) || isHeadless(old) {
		return
	}
	shared := min(len(spec.IPFamilies), len(old.IPFamilies))
	if !slices.Equal(spec.IPFamilies[:shared], old.IPFamilies[:shared]) {
		check.At("ipFamilies").Index(0).Invalid(spec.IPFamilies, fixed)
	}
}
