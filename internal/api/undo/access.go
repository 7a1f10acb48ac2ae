package undo

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// horizon is how far back a user may read the history of a name.
type horizon struct {
	floor int64
	// confined is set if the user's rights come from the namespace, and so do not reach earlier ones of its name.
	confined bool
}

func (h horizon) has(record *store.Record) bool { return record != nil && record.Revision >= h.floor }

func actionOn(u user.Info, ref history.Ref, verb string) authorizer.AttributesRecord {
	of := schema.ParseGroupResource(ref.Resource)
	return authorizer.AttributesRecord{
		User: u, Verb: verb, ResourceRequest: true,
		APIGroup: of.Group, Resource: of.Resource, Namespace: ref.Namespace, Name: ref.Name,
	}
}

// horizonOf refuses a user who may not read the history of a name at all.
func (p *Past) horizonOf(ctx context.Context, r Request, ref history.Ref) (visible horizon, err error) {
	actions := []authorizer.AttributesRecord{actionOn(r.User, ref, Verb), actionOn(r.User, ref, "get")}
	for _, action := range actions {
		if err := p.Resources.Authorize(ctx, r.Views, action); err != nil {
			return horizon{}, err
		}
	}
	visible.floor, visible.confined, err = p.Tenancy.Floor(ctx, r.Views, actions...)
	return visible, err
}

func (p *Past) admit(ctx context.Context, r Request) (horizon, error) {
	visible, err := p.horizonOf(ctx, r, r.Ref)
	if err != nil {
		return horizon{}, err
	}
	if kind.Ephemeral(r.Resource) {
		return horizon{}, apierrors.NewBadRequest(r.Resource + " keep no history")
	}
	_, err = r.Views.View(ctx) // so that history is not read from a store that cannot vouch for it
	return visible, err
}

// authorize refuses an item that the user may not see or may not write. Only the latter refusal names it.
func (u *undo) authorize(ctx context.Context, i *item) error {
	visible, err := u.horizonOf(ctx, u.request, i.Ref)
	if apierrors.IsForbidden(err) || (err == nil && i.revision < visible.floor) {
		why := fmt.Sprintf("User %q cannot undo its deletion, which took along %s whose history the user may not read; "+
			"that takes the verbs get and %s", u.request.User.GetName(), i.Resource, Verb)
		return apierrors.NewForbidden(schema.ParseGroupResource(u.request.Resource), u.request.Name, errors.New(why))
	}
	if err != nil {
		return err
	}
	return u.authorizeWrite(ctx, u.request, i)
}

func (p *Past) authorizeWrite(ctx context.Context, r Request, i *item) error {
	verb := "update"
	switch i.Action {
	case history.Keep:
		return nil
	case history.Restore:
		verb = "create"
	case history.Delete:
		verb = "delete"
	}
	return p.Resources.Authorize(ctx, r.Views, actionOn(r.User, i.Ref, verb))
}
