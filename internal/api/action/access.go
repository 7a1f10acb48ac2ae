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

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
)

// question is what an access review asks, whoever it is about.
type question = authorizationv1.SelfSubjectAccessReviewSpec

func (a *Actions) reviewAccess(
	ctx context.Context, c call, review *authorizationv1.SubjectAccessReview,
) (_ kind.Object, err error) {
	review.Status, err = a.judgeSubject(ctx, c, review.Spec, validateReviewMetadata(review.ObjectMeta))
	return review, err
}

func (a *Actions) reviewLocalAccess(
	ctx context.Context, c call, review *authorizationv1.LocalSubjectAccessReview,
) (_ kind.Object, err error) {
	review.Status, err = a.judgeSubject(ctx, c, review.Spec, validateLocalReview(review, c.Namespace))
	return review, err
}

func (a *Actions) reviewOwnAccess(
	ctx context.Context, c call, review *authorizationv1.SelfSubjectAccessReview,
) (_ kind.Object, err error) {
	review.Status, err = a.judge(ctx, c, c.User, review.Spec, validateReviewMetadata(review.ObjectMeta))
	return review, err
}

func (a *Actions) judgeSubject(
	ctx context.Context, c call, spec authorizationv1.SubjectAccessReviewSpec, errs field.ErrorList,
) (authorizationv1.SubjectAccessReviewStatus, error) {
	if spec.User == "" && len(spec.Groups) == 0 {
		const problem = "at least one of user or group must be specified"
		errs = append(errs, field.Invalid(field.NewPath("spec", "user"), spec.User, problem))
	}
	asked := question{ResourceAttributes: spec.ResourceAttributes, NonResourceAttributes: spec.NonResourceAttributes}
	return a.judge(ctx, c, &user.DefaultInfo{Name: spec.User, Groups: spec.Groups}, asked, errs)
}

// judge answers a question about a subject, unless it is malformed or the rest of its review has errors.
func (a *Actions) judge(
	ctx context.Context, c call, subject user.Info, asked question, errs field.ErrorList,
) (status authorizationv1.SubjectAccessReviewStatus, err error) {
	errs = append(validateQuestion(asked), errs...)
	if len(errs) > 0 {
		return status, bounds.Invalid(schema.GroupKind{Group: authorizationv1.GroupName}, "", errs)
	}
	action := authorizer.AttributesRecord{User: subject}
	if on := asked.ResourceAttributes; on != nil {
		action.ResourceRequest, action.Verb, action.Namespace, action.Name = true, on.Verb, on.Namespace, on.Name
		action.APIGroup, action.Resource, action.Subresource = on.Group, on.Resource, on.Subresource
		status.EvaluationError = ignoredSelectors(on)
	} else {
		action.Verb, action.Path = asked.NonResourceAttributes.Verb, asked.NonResourceAttributes.Path
	}
	decision, err := a.Guard.Roles.Decide(ctx, c.view, action)
	status.Allowed, status.Reason = decision.Allowed, decision.Reason()
	return status, err
}

func (a *Actions) reviewOwnRules(
	ctx context.Context, c call, review *authorizationv1.SelfSubjectRulesReview,
) (kind.Object, error) {
	if review.Spec.Namespace == "" {
		return nil, apierrors.NewBadRequest("no namespace on request")
	}
	held, err := a.Guard.Roles.Grants(ctx, c.view, c.User, review.Spec.Namespace)
	status := authorizationv1.SubjectRulesReviewStatus{
		ResourceRules:    []authorizationv1.ResourceRule{},
		NonResourceRules: []authorizationv1.NonResourceRule{},
	}
	for _, rule := range held.StatedRules() {
		if len(rule.Resources) > 0 {
			status.ResourceRules = append(status.ResourceRules, authorizationv1.ResourceRule{
				Verbs: rule.Verbs, APIGroups: rule.APIGroups,
				Resources: rule.Resources, ResourceNames: rule.ResourceNames,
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
