package undo

import (
	"context"
	"errors"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// mostRemembered bounds each of a sight's caches, which starts afresh when it is full.
const mostRemembered = 4096

// sight is what one user may read of the log, by the roles of one view. It is for one goroutine.
type sight struct {
	*Past
	request Request
	view    view.View
	// horizons has the user's horizon for a Ref, or nil for a refusal. A Ref with no name stands for all of its kind.
	horizons map[history.Ref]*horizon
	// deletes has the header of the delete that began each cause, or nil if that is not retained.
	deletes map[string]*store.Record
	// lookups counts the reads of the log that deletes has needed.
	lookups int
}

func (p *Past) newSight(ctx context.Context, r Request) (*sight, error) {
	v, err := r.Views.View(ctx)
	r.Views = view.Fixed(v)
	return &sight{
		Past: p, request: r, view: v, horizons: map[history.Ref]*horizon{}, deletes: map[string]*store.Record{},
	}, err
}

// horizonFor returns nil if the user may not read the history of a name.
func (s *sight) horizonFor(ctx context.Context, ref history.Ref) (*horizon, error) {
	if ref.Name != "" {
		ofKind, err := s.horizonFor(ctx, history.Ref{Resource: ref.Resource, Namespace: ref.Namespace})
		if err != nil || ofKind != nil {
			return ofKind, err
		}
	}
	if known, has := s.horizons[ref]; has {
		return known, nil
	}
	if len(s.horizons) == mostRemembered {
		clear(s.horizons)
	}
	visible, err := s.horizonOf(ctx, s.request, ref)
	if err == nil && ref.Name == "" {
		// A rule whose resourceNames has the empty name passes that check, and covers no object. Nor can one be named "/".
		visible, err = s.horizonOf(audit.Aside(ctx), s.request, history.Ref{Resource: ref.Resource, Namespace: ref.Namespace, Name: "/"})
	}
	switch {
	case apierrors.IsForbidden(err):
		audit.From(ctx).Excused() // the request goes on without what it may not read
		s.horizons[ref] = nil
	case err != nil:
		return nil, err
	default:
		s.horizons[ref] = &visible
	}
	return s.horizons[ref], nil
}

func (s *sight) sees(ctx context.Context, record *store.Record) (bool, error) {
	visible, err := s.horizonFor(ctx, refOf(record.Key))
	return visible != nil && visible.has(record), err
}

// restricted reports whether a scope may hold changes after a revision that the user may not read.
// It goes by the user's rights alone, so it does not tell whether there are any.
func (s *sight) restricted(ctx context.Context, scope history.Ref, after int64) (bool, error) {
	if scope.Resource == "" {
		scope.Resource = rbacv1.ResourceAll + "." + rbacv1.APIGroupAll
		// The request does not need that right, so a role that is made from its trace must not get it.
		ctx = audit.Aside(ctx)
	}
	visible, err := s.horizonFor(ctx, scope)
	return visible == nil || visible.floor > after+1, err
}

// requireAnyRight refuses a user who holds the verb on nothing in a namespace, or nowhere if that is empty.
// Such a user would otherwise make the server read the log for an answer that is always empty.
func (s *sight) requireAnyRight(ctx context.Context, namespace string) error {
	holds, err := s.holdsVerb(ctx, namespace)
	if err != nil || holds {
		return err
	}
	where := fmt.Sprintf("the namespace %q", namespace)
	if namespace == "" {
		where = "any namespace"
	}
	why := fmt.Sprintf("User %q cannot read the history of anything in %s; that takes the verbs get and %s",
		s.request.User.GetName(), where, Verb)
	return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New(why))
}

func (s *sight) holdsVerb(ctx context.Context, namespace string) (bool, error) {
	if namespace == "" || rbac.Privileged(s.request.User) {
		return s.Roles.HoldsAnywhere(ctx, s.view, s.request.User, Verb)
	}
	held, err := s.Roles.Grants(ctx, s.view, s.request.User, namespace)
	return held.HasVerb(Verb), err
}

// origin returns the change that a record has followed from: the delete that began its cascade, or else itself.
// It is nil if history no longer has that delete.
func (s *sight) origin(ctx context.Context, record *store.Record) (*store.Record, error) {
	if record.Cause == "" || (!record.Terminating && beginsDeletion(record)) {
		return record, nil
	}
	if known, has := s.deletes[record.Cause]; has {
		return known, nil
	}
	if len(s.deletes) == mostRemembered {
		clear(s.deletes)
	}
	s.lookups++
	first, err := s.Log.Caused(ctx, record.Cause, 0, 1)
	if err != nil {
		return nil, err
	}
	s.deletes[record.Cause] = nil
	if len(first) == 1 && beginsDeletion(&first[0]) {
		first[0].Value = nil
		s.deletes[record.Cause] = &first[0]
	}
	return s.deletes[record.Cause], nil
}

// beginsDeletion tells a client's delete from those with which the server carries one on.
func beginsDeletion(record *store.Record) bool {
	return record.Verb == "delete" && record.User != user.APIServerUser
}

// begunBy describes the origin of a record. It is nil if that is the record itself, or is not known.
func (s *sight) begunBy(ctx context.Context, record, origin *store.Record) (*history.Act, error) {
	if origin == nil || origin.Revision == record.Revision {
		return nil, nil
	}
	act := actOf(origin)
	visible, err := s.sees(ctx, origin)
	if !visible {
		act.Object = nil
	}
	return act, err
}

func actOf(record *store.Record) *history.Act {
	return &history.Act{
		Object: new(refOf(record.Key)), Revision: record.Revision, Time: record.Time.UTC(), Author: authorOf(record),
	}
}

func authorOf(record *store.Record) history.Author {
	return history.Author{
		User: record.User, Impersonator: record.Impersonator, Manager: record.Manager, AuditID: record.AuditID,
	}
}

// isBy reports whether a change was made by a person, under their own name or another. The empty name is anyone.
func isBy(record *store.Record, name string) bool {
	return name == "" || (record != nil && (record.User == name || record.Impersonator == name))
}

// inScope reports whether a key has those fields of a Ref that are set. A Namespace counts as within itself.
func inScope(key store.Key, scope history.Ref) bool {
	namespace := key.Namespace
	if key.Resource == kind.Namespaces {
		namespace = key.Name
	}
	return !kind.Ephemeral(key.Resource) && (scope.Resource == "" || scope.Resource == key.Resource) &&
		(scope.Namespace == "" || scope.Namespace == namespace) && (scope.Name == "" || scope.Name == key.Name)
}
