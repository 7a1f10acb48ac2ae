package admission

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/labelmatch"
	"github.com/coracle/coracle/internal/storage/view"
)

// exempt keeps what configures admission out of its reach, so that a broken webhook or policy can always be removed.
func exempt(review *Review) bool { return review.Kind.Group == registrationv1.GroupName }

// isAccessReview reports whether a write only asks who a user is, or what they may do.
func isAccessReview(review *Review) bool {
	return review.Kind.Group == authenticationv1.GroupName || review.Kind.Group == authorizationv1.GroupName
}

// matchBinding reports whether a binding selects a write that its policy has matched.
func (e *Environment) matchBinding(
	ctx context.Context, review *Review, constraints, narrowed *registrationv1.MatchResources,
) (bool, error) {
	if narrowed == nil {
		return true, nil
	}
	criteria := *narrowed
	if len(criteria.ResourceRules) == 0 {
		criteria.ResourceRules, criteria.MatchPolicy = constraints.ResourceRules, nil
	}
	as, err := e.match(ctx, review, &criteria)
	return as != nil, err
}

// match returns the version of the kind in which the criteria ask for a write, or nil if they do not.
func (e *Environment) match(ctx context.Context, review *Review, criteria *registrationv1.MatchResources) (*kind.Kind, error) {
	versions := []*kind.Kind{review.Kind}
	if criteria.MatchPolicy == nil || *criteria.MatchPolicy == registrationv1.Equivalent {
		kinds, err := e.Catalog.Current(ctx, view.Fixed(review.View))
		if err != nil {
			return nil, err
		}
		versions = append(versions, kinds.Versions(review.Kind)...)
	}
	as := firstCovered(review, versions, criteria.ResourceRules)
	if as == nil || firstCovered(review, versions, criteria.ExcludeResourceRules) != nil {
		return nil, nil
	}
	if !selectsObject(criteria.ObjectSelector, review) {
		return nil, nil
	}
	selected, err := e.selectsNamespace(ctx, criteria.NamespaceSelector, review)
	if !selected {
		return nil, err
	}
	return as, err
}

func firstCovered(review *Review, versions []*kind.Kind, rules []registrationv1.NamedRuleWithOperations) *kind.Kind {
	for _, k := range versions {
		if slices.ContainsFunc(rules, func(rule registrationv1.NamedRuleWithOperations) bool { return covers(rule, k, review) }) {
			return k
		}
	}
	return nil
}

func covers(rule registrationv1.NamedRuleWithOperations, k *kind.Kind, review *Review) bool {
	inScope := rule.Scope == nil || *rule.Scope == registrationv1.AllScopes ||
		(*rule.Scope == registrationv1.NamespacedScope) == k.Namespaced
	return inScope && includes(rule.Operations, registrationv1.OperationType(review.Operation)) &&
		includes(rule.APIGroups, k.Group) && includes(rule.APIVersions, k.Version) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, review.Name)) &&
		slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return (resource == "*" || resource == k.Resource) && (subresource == "*" || subresource == review.Subresource)
		})
}

func includes[T ~string](list []T, value T) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}

func selectsAll(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

func selectsObject(selector *metav1.LabelSelector, review *Review) bool {
	return selectsAll(selector) || slices.ContainsFunc([]kind.Object{review.Object, review.Old}, func(obj kind.Object) bool {
		return obj != nil && labelmatch.Selects(selector, obj.GetLabels())
	})
}

func (e *Environment) selectsNamespace(ctx context.Context, selector *metav1.LabelSelector, review *Review) (bool, error) {
	isNamespace := review.Kind.Collection.Resource == kind.Namespaces
	if selectsAll(selector) || (!review.Kind.Namespaced && !isNamespace) {
		return true, nil
	}
	if isNamespace && review.Subresource == "" && review.Operation != admissionv1.Delete {
		return labelmatch.Selects(selector, review.Object.GetLabels()), nil
	}
	namespace, err := view.Get[corev1.Namespace](ctx, review.View, kind.Namespaces, "", review.namespace())
	if err == nil && namespace == nil {
		err = apierrors.NewNotFound(corev1.Resource(kind.Namespaces), review.namespace())
	}
	return err == nil && labelmatch.Selects(selector, namespace.Labels), err
}
