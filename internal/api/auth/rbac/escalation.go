package rbac

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/admission"
)

// PreventEscalation is the admission step that keeps users from granting what they do not hold.
// It must see the object as all mutating steps have left it.
func (a *Authorizer) PreventEscalation(ctx context.Context, review *admission.Review) error {
	if review.Kind.Group != rbacv1.GroupName || review.Object == nil || admission.OnlyOwnershipChanges(review.Object, review.Old) {
		return nil
	}
	traceGrant(ctx, review)
	if Privileged(review.User) {
		return nil
	}
	switch obj := review.Object.(type) {
	case *rbacv1.Role:
		return a.checkRole(ctx, review, obj.Rules, false)
	case *rbacv1.ClusterRole:
		old, _ := review.Old.(*rbacv1.ClusterRole)
		return a.checkRole(ctx, review, obj.Rules, obj.AggregationRule != nil || (old != nil && old.AggregationRule != nil))
	case *rbacv1.RoleBinding:
		return a.checkBinding(ctx, review, obj.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		return a.checkBinding(ctx, review, obj.RoleRef)
	}
	return nil
}

func (a *Authorizer) may(ctx context.Context, review *admission.Review, verb, resource, name string) (bool, error) {
	decision, err := a.Decide(ctx, review.View, authorizer.AttributesRecord{
		User:            review.User,
		Verb:            verb,
		ResourceRequest: true,
		APIGroup:        rbacv1.GroupName,
		Resource:        resource,
		Namespace:       review.Namespace,
		Name:            name,
	})
	return decision.Allowed, err
}

func (a *Authorizer) checkRole(ctx context.Context, review *admission.Review, rules []rbacv1.PolicyRule, aggregates bool) error {
	// As with create itself, a rule with resourceNames does not cover a POST, whose URL has no name.
	name := ""
	if review.NameInURL {
		name = review.Name
	}
	if allowed, err := a.may(ctx, review, "escalate", review.Kind.Resource, name); allowed || err != nil {
		return err
	}
	if err := a.requireHeld(ctx, review, rules); err != nil || !aggregates {
		return err
	}
	// A selector can gather any rule at all.
	if err := a.requireHeld(ctx, review, everything()); !apierrors.IsForbidden(err) {
		return err
	}
	return review.Forbid(errors.New("must have cluster-admin privileges to use the aggregationRule"))
}

func (a *Authorizer) checkBinding(ctx context.Context, review *admission.Review, role rbacv1.RoleRef) error {
	if role.Kind != "Role" && role.Kind != "ClusterRole" {
		return nil // validation refuses it
	}
	resource := strings.ToLower(role.Kind) + "s"
	if allowed, err := a.may(ctx, review, "bind", resource, role.Name); allowed || err != nil {
		return err
	}
	rules, found, err := rulesOf(ctx, review.View, role, review.Namespace)
	switch {
	case err != nil:
		return err
	case !found:
		return apierrors.NewNotFound(review.Kind.GroupResource(), role.Name)
	}
	return a.requireHeld(ctx, review, rules)
}

func (a *Authorizer) requireHeld(ctx context.Context, review *admission.Review, wanted []rbacv1.PolicyRule) error {
	held, err := a.Grants(ctx, review.View, review.User, review.Namespace)
	if err != nil {
		return err
	}
	lacking, err := notHeld(ctx, held.Rules(), wanted)
	if err != nil || len(lacking) == 0 {
		return err
	}
	message := fmt.Sprintf("user %q (groups=%q) is attempting to grant RBAC permissions not currently held:\n%s",
		review.User.GetName(), review.User.GetGroups(), strings.Join(describeRules(lacking), "\n"))
	if missing := held.Missing(); missing != nil {
		message += fmt.Sprintf("; resolution errors: %v", missing.Errors())
	}
	return review.Forbid(errors.New(message))
}

// describeRules takes rules of one verb each, and gives a line to each resource.
func describeRules(rules []rbacv1.PolicyRule) []string {
	verbs := map[string][]string{}
	for _, rule := range rules {
		var target strings.Builder
		for i, values := range [][]string{rule.APIGroups, rule.Resources, rule.NonResourceURLs, rule.ResourceNames} {
			if len(values) > 0 {
				fmt.Fprintf(&target, "%s:%q, ", []string{"APIGroups", "Resources", "NonResourceURLs", "ResourceNames"}[i], values)
			}
		}
		key := target.String()
		if len(rule.NonResourceURLs) > 0 {
			key += "\x00" + rule.Verbs[0] // paths are not gathered
		}
		if !slices.Contains(verbs[key], rule.Verbs[0]) {
			verbs[key] = append(verbs[key], rule.Verbs[0])
		}
	}
	var lines []string
	for key, list := range verbs {
		target, _, _ := strings.Cut(key, "\x00")
		lines = append(lines, fmt.Sprintf("{%sVerbs:%q}", target, list))
	}
	slices.Sort(lines)
	return lines
}
