package networking

import (
	"context"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type serviceCIDR = networkingv1.ServiceCIDR

func describeServiceCIDR(define.Environment) define.Behavior[serviceCIDR] {
	return define.Behavior[serviceCIDR]{
		Validate:      validateServiceCIDR,
		SharesStatus:  true,
		PrepareStatus: func(c, old *serviceCIDR) { metav1.ResetObjectMetaForStatus(c, old) },
		Columns: define.WithNameAndAge(
			define.TextColumn("CIDRs", func(c *serviceCIDR) string { return strings.Join(c.Spec.CIDRs, ",") }),
		),
	}
}

func validateServiceCIDR(_ context.Context, check *define.Checker, obj, old *serviceCIDR) {
	check, ranges := check.At("spec", "cidrs"), obj.Spec.CIDRs
	switch {
	case old == nil:
		validateRanges(check, ranges)
	case len(ranges) == len(old.Spec.CIDRs):
		for i, was := range old.Spec.CIDRs {
			check.Index(i).Immutable(ranges[i], was)
		}
	case len(old.Spec.CIDRs) == 1 && len(ranges) == 2:
		// A cluster may gain a second family.
		check.Index(0).Immutable(ranges[0], old.Spec.CIDRs[0])
		validateRanges(check, ranges)
	default:
		check.Immutable(ranges, old.Spec.CIDRs)
	}
}

func validateRanges(check *define.Checker, ranges []string) {
	switch {
	case len(ranges) == 0:
		check.Required("at least one CIDR is required")
		return
	case len(ranges) > 2:
		check.Invalid(ranges, "may hold at most 2 values")
		return
	}
	for i, text := range ranges {
		check.Add(validation.IsValidCIDR(check.Index(i).Path, text)...)
	}
	if dual, err := netutils.IsDualStackCIDRStrings(ranges); err == nil && len(ranges) == 2 && !dual {
		check.Invalid(ranges, "may have only one range of each IP family")
	}
}
