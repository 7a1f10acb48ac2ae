// Package action answers the creates that store nothing themselves: reviews, tokens, bindings and evictions.
package action

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// Actions are what the actions work on.
type Actions struct {
	Catalog   *catalog.Catalog
	Resources *verbs.Service
	Guard     *auth.Guard
}

// ByPath returns the value for verbs.Service.Actions.
func (a *Actions) ByPath() map[string]verbs.Action {
	return map[string]verbs.Action{
		"bindings":              typed(a.bind),
		"pods/binding":          typed(a.bind),
		"pods/eviction":         typed(a.evict),
		"serviceaccounts/token": typed(a.issueToken),

		"tokenreviews.authentication.k8s.io":             typed(a.reviewToken),
		"selfsubjectreviews.authentication.k8s.io":       typed(reviewSelf),
		"subjectaccessreviews.authorization.k8s.io":      typed(a.reviewAccess),
		"localsubjectaccessreviews.authorization.k8s.io": typed(a.reviewLocalAccess),
		"selfsubjectaccessreviews.authorization.k8s.io":  typed(a.reviewOwnAccess),
		"selfsubjectrulesreviews.authorization.k8s.io":   typed(a.reviewOwnRules),
	}
}

// call is the request that an action answers.
type call struct {
	verbs.Request
	view   view.View
	dryRun bool
}

func typed[T kind.Object](act func(ctx context.Context, c call, obj T) (kind.Object, error)) verbs.Action {
	return func(ctx context.Context, v view.View, r verbs.Request, obj kind.Object, dryRun bool) (kind.Object, error) {
		own, fits := obj.(T)
		if !fits {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("a %T does not belong at this path", obj))
		}
		return act(ctx, call{Request: r, view: v, dryRun: dryRun}, own)
	}
}

func (c call) invalid(errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(c.Kind.TypeOf(c.Subresource).GroupKind(), "", errs)
}

// onBehalf addresses another object for the caller. Admission has judged the action, and is not asked again.
func (a *Actions) onBehalf(c call, resourceName, name, subresource string) verbs.Request {
	return verbs.Request{
		Kind: a.Catalog.Builtin(resourceName), Namespace: c.Namespace, Name: name, Subresource: subresource,
		User: c.User, Impersonator: c.Impersonator, Agent: c.Agent, Views: c.Views, Trusted: true,
	}
}

// editPod addresses a Pod for an action's change to it, whose fields get no manager.
func (a *Actions) editPod(c call, name, subresource string) verbs.Request {
	r := a.onBehalf(c, "pods", name, subresource)
	r.Untracked = true
	return r
}
