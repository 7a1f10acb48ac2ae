package action

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/kind"
)

func (a *Actions) reviewAccess(ctx context.Context, c call, review *authorizationv1.SubjectAccessReview) (_ kind.Object, err error) {
	review.Status, err = a.judgeSubject(ctx, c, review.Spec, nil)
	return review, err
}

func (a *Actions) reviewLocalAccess(
	ctx context.Context,
	c call,
	review *authorizationv1.LocalSubjectAccessReview,
) (_ kind.Object, err error) {
	var errs field.ErrorList
	if asked := review.Spec.ResourceAttributes; asked != nil && asked.Namespace != c.Namespace {
		errs = append(
			errs,
			field.Invalid(field.NewPath("spec.resourceAttributes.namespace"), asked.Namespace, "must match metadata.namespace"),
		)
	}
	if asked := review.Spec.NonResourceAttributes; asked != nil {
		errs = append(errs, field.Invalid(field.NewPath("spec.nonResourceAttributes"), asked, "disallowed on this kind of request"))
	}
	review.Status, err = a.judgeSubject(ctx, c, review.Spec, errs)
	return review, err
}

func (a *Actions) reviewOwnAccess(
	ctx context.Context,
	c call,
	review *authorizationv1.SelfSubjectAccessReview,
) (_ kind.Object, err error) {
	review.Status, err = a.judge(ctx, c, c.User, review.Spec, nil)
	return review, err
}

func (a *Actions) judgeSubject(
	ctx context.Context,
	c call,
	spec authorizationv1.SubjectAccessReviewSpec,
	errs field.ErrorList,
) (authorizationv1.SubjectAccessReviewStatus, error) {
	if spec.User == "" && len(spec.Groups) == 0 {
		errs = append(errs, field.Invalid(field.NewPath("spec", "user"), spec.User, "at least one of user or group must be specified"))
	}
	asked := authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes:    spec.ResourceAttributes,
		NonResourceAttributes: spec.NonResourceAttributes,
	}
	return a.judge(ctx, c, &user.DefaultInfo{Name: spec.User, Groups: spec.Groups}, asked, errs)
}

func (a *Actions) judge(
	ctx context.Context,
	c call,
	subject user.Info,
	asked authorizationv1.SelfSubjectAccessReviewSpec,
	errs field.ErrorList,
) (authorizationv1.SubjectAccessReviewStatus, error) {
	action := authorizer.AttributesRecord{User: subject}
	switch on, at := asked.ResourceAttributes, asked.NonResourceAttributes; {
	case on != nil && at != nil:
		errs = append(
			errs,
			field.Invalid(
				field.NewPath("spec", "nonResourceAttributes"),
				at,
				"cannot be specified in combination with resourceAttributes",
			),
		)
	case on != nil:
		action.ResourceRequest, action.Verb, action.Namespace, action.Name = true, on.Verb, on.Namespace, on.Name
		action.APIGroup, action.Resource, action.Subresource = on.Group, on.Resource, on.Subresource
	case at != nil:
		action.Verb, action.Path = at.Verb, at.Path
	default:
		errs = append(
			errs,
			field.Invalid(
				field.NewPath("spec", "resourceAttributes"),
				on,
				"exactly one of nonResourceAttributes or resourceAttributes must be specified",
			),
		)
	}
	if len(errs) > 0 {
		return authorizationv1.SubjectAccessReviewStatus{}, apierrors.NewInvalid(
			schema.GroupKind{Group: authorizationv1.GroupName},
			"",
			errs,
		)
	}
	decision, reason, err := a.Guard.Roles.Authorize(ctx, c.view, action)
	return authorizationv1.SubjectAccessReviewStatus{Allowed: decision == authorizer.DecisionAllow, Reason: reason}, err
}

func (a *Actions) reviewOwnRules(ctx context.Context, c call, review *authorizationv1.SelfSubjectRulesReview) (kind.Object, error) {
	if review.Spec.Namespace == "" {
		return nil, apierrors.NewBadRequest("no namespace on request")
	}
	held, err := a.Guard.Roles.Grants(ctx, c.view, c.User, review.Spec.Namespace)
	status := authorizationv1.SubjectRulesReviewStatus{
		ResourceRules:    []authorizationv1.ResourceRule{},
		NonResourceRules: []authorizationv1.NonResourceRule{},
	}
	for _, rule := range held.Rules() {
		if len(rule.Resources) > 0 {
			status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{
				Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
			})
		} else {
			status.NonResourceRules = append(
				status.NonResourceRules,
				authorizationv1.NonResourceRule{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs},
			)
		}
	}
	if missing := held.Missing(); missing != nil {
		status.EvaluationError = fmt.Sprint(missing)
	}
	return &authorizationv1.SelfSubjectRulesReview{TypeMeta: review.TypeMeta, Status: status}, err
}
