// Package undo serves the history of objects from the store's log, and undoes changes with new writes.
package undo

import (
	"context"
	"fmt"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/auth/tenancy"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Verb is the RBAC verb for reading history. It is not a subresource, which roles that may get "*" would have.
const Verb = rbac.HistoryVerb

// ownersPerQuery is how many UIDs one query asks about, to find those that have dependents.
const ownersPerQuery = 512

// Log is what history and undo need of a store.
type Log interface {
	store.History
	Position(ctx context.Context) (store.Position, error)
	Search(ctx context.Context, filter store.Filter, after int64, limit int) ([]store.Match, error)
}

// Past is a server's history.
type Past struct {
	// Simulated is set if the server simulates a cluster, which makes some objects again by itself.
	Simulated bool
	Catalog   *catalog.Catalog
	Resources *verbs.Service
	Tenancy   *tenancy.Tenancy
	Roles     *rbac.Authorizer
	Log       Log
}

// Request is a user's question about one object, or about many if its Ref is empty.
type Request struct {
	history.Ref
	User         user.Info
	Impersonator string
	// Views gives the request's views.
	Views       view.Source
	ShowSecrets bool
}

// backward yields the retained records of a name, from a revision back, reading so many at a time.
func (p *Past) backward(
	ctx context.Context, ref history.Ref, from int64, step int,
) iter.Seq2[store.Record, error] {
	query := store.HistoryQuery{
		Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, Through: from, Limit: step,
	}
	return store.Backward(ctx, p.Log.History, query)
}

// latest returns the last retained record, up to a revision, that is wanted. It is nil if there is none.
func (p *Past) latest(
	ctx context.Context, ref history.Ref, through int64, wanted func(*store.Record) bool,
) (*store.Record, error) {
	const step = 4
	for record, err := range p.backward(ctx, ref, through, step) {
		if err != nil || wanted(&record) {
			return &record, err
		}
	}
	return nil, nil
}

func anyRecord(*store.Record) bool { return true }

// missing says that there is no such state of an object, or none that early, and how far back history reaches.
func (p *Past) missing(ctx context.Context, ref history.Ref, visible horizon, earlier bool) error {
	reach, err := p.Log.Reach(ctx)
	if err != nil {
		return err
	}
	since := describeReach(reach)
	if visible.confined {
		since += fmt.Sprintf(", and what came before today's namespace %q needs rights in all namespaces", ref.Namespace)
	}
	if earlier {
		return apierrors.NewResourceExpired(
			fmt.Sprintf("%s %q has no state that early; %s", ref.Resource, ref.Name, since))
	}
	refusal := apierrors.NewNotFound(schema.ParseGroupResource(ref.Resource), ref.Name)
	refusal.ErrStatus.Message += "; " + since
	return refusal
}

func refOf(key store.Key) history.Ref {
	return history.Ref{Resource: key.Resource, Namespace: key.Namespace, Name: key.Name}
}

// isDerived reports whether the simulation makes an object by itself, and removes it too.
func (p *Past) isDerived(record *store.Record) bool {
	return p.Simulated && record.Definition == "" && simulated.IsDerived(record.Resource, record.Value)
}
