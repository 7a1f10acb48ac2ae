package rbac

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// A rule grants each combination of its verbs, groups, resources and names, and each is compared with all that is held.
// Four lists of a hundred names, which fit in 2 KB, are a hundred million permissions.
const (
	maxPermissions = 100_000
	maxComparisons = 500_000_000
	// maxLacking bounds the permissions that a refusal lists.
	maxLacking = 10_000
)

// notHeld returns the wanted permissions that are not held, as rules of one verb each, unless that would take too long.
func notHeld(ctx context.Context, held, wanted []rbacv1.PolicyRule) ([]rbacv1.PolicyRule, error) {
	permissions := countPermissions(wanted)
	var heldNames float64
	for _, rule := range held {
		heldNames += float64(
			len(rule.Verbs) + len(rule.APIGroups) + len(rule.Resources) + len(rule.ResourceNames) + len(rule.NonResourceURLs),
		)
	}
	if limit := min(maxPermissions, maxComparisons/max(1, heldNames)); permissions > limit {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
			"the role grants %.0f permissions, too many to compare with the user's own; limit is %.0f", permissions, limit))
	}
	var lacking []rbacv1.PolicyRule
	for _, rule := range wanted {
		for _, permission := range validation.BreakdownRule(rule) {
			if err := ctx.Err(); err != nil || len(lacking) == maxLacking {
				return lacking, err
			}
			_, missing := validation.Covers(held, []rbacv1.PolicyRule{permission})
			lacking = append(lacking, missing...)
		}
	}
	return lacking, nil
}

// countPermissions returns a float, because the product can overflow an integer.
func countPermissions(rules []rbacv1.PolicyRule) (permissions float64) {
	for _, rule := range rules {
		targets := float64(len(rule.APIGroups)) * float64(len(rule.Resources)) * float64(max(1, len(rule.ResourceNames)))
		permissions += float64(len(rule.Verbs)) * (targets + float64(len(rule.NonResourceURLs)))
	}
	return permissions
}
