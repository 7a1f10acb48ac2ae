// Package tenancy keeps apart the successive namespaces of one name. Roles are bound to a namespace's name, and
// the log is kept by that name too, so without it a new tenant would inherit the past of the last one.
package tenancy

import (
	"context"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/lru"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Authorize refuses what a user may not do.
type Authorize func(ctx context.Context, views view.Source, action authorizer.AttributesRecord) error

// Log reads the retained records of a name.
type Log interface {
	History(ctx context.Context, query store.HistoryQuery) ([]store.Record, error)
}

// Tenancy tells how far the rights that a user has in a namespace reach in time.
type Tenancy struct {
	log       Log
	authorize Authorize
	// starts takes the UID of a namespace to the result of start, which never changes.
	starts *lru.Cache
}

// New returns a Tenancy that authorizes by the given function.
func New(log Log, authorize Authorize) *Tenancy {
	const remembered = 4096
	return &Tenancy{log: log, authorize: authorize, starts: lru.New(remembered)}
}

// Floor returns the first revision to which the actions reach, given that they are all allowed in one namespace.
// It is 0 if the user has them in all namespaces, and otherwise that at which today's namespace was created.
// confined reports the latter, also where history holds nothing from before the namespace.
func (t *Tenancy) Floor(
	ctx context.Context,
	views view.Source,
	actions ...authorizer.AttributesRecord,
) (floor int64, confined bool, err error) {
	for _, action := range actions {
		everywhere, err := t.allowedEverywhere(ctx, views, action)
		if err != nil {
			return 0, false, err
		}
		if !everywhere {
			floor, err = t.start(ctx, views, action.Namespace)
			return floor, true, err
		}
	}
	return 0, false, nil
}

func (t *Tenancy) allowedEverywhere(ctx context.Context, views view.Source, action authorizer.AttributesRecord) (bool, error) {
	if action.Namespace == "" {
		return true, nil
	}
	action.Namespace = ""
	err := t.authorize(audit.Aside(ctx), views, action)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return err == nil, err
}

func (t *Tenancy) namespace(ctx context.Context, views view.Source, name string) (*storage.Object, error) {
	v, err := views.View(ctx)
	if err != nil {
		return nil, err
	}
	return v.Get(ctx, kind.BuiltinKey(kind.Namespaces, "", name))
}

// lastRecord returns the zero record if history has none of the namespace.
func (t *Tenancy) lastRecord(ctx context.Context, name string) (store.Record, error) {
	last, err := t.log.History(ctx, store.HistoryQuery{Resource: kind.Namespaces, Name: name, Through: math.MaxInt64, Limit: 1})
	if len(last) == 0 {
		return store.Record{}, err
	}
	return last[0], err
}

// start returns a revision that parts the records of today's namespace from those of earlier ones.
func (t *Tenancy) start(ctx context.Context, views view.Source, name string) (int64, error) {
	current, err := t.namespace(ctx, views, name)
	switch {
	case err != nil:
		return 0, err
	case current == nil:
		last, err := t.lastRecord(ctx, name)
		return last.Revision, err // all before its deletion is the past of an earlier namespace
	case current.Op == store.Created:
		return current.Revision, nil
	}
	if known, found := t.starts.Get(current.UID); found {
		return known.(int64), nil
	}
	start, err := t.searchStart(ctx, current)
	if err == nil {
		t.starts.Add(current.UID, start)
	}
	return start, err
}

func (t *Tenancy) searchStart(ctx context.Context, current *storage.Object) (int64, error) {
	query := store.HistoryQuery{Resource: kind.Namespaces, Name: current.Name, Through: current.Revision, Limit: 64}
	for record, err := range store.Backward(ctx, t.log.History, query) {
		switch {
		case err != nil:
			return 0, err
		case record.UID != current.UID:
			return record.Revision, nil
		case record.Op == store.Created:
			return record.Revision, nil
		}
	}
	// Compaction has dropped the create. It drops records in the order in which they were
	// replaced, so those of earlier namespaces, which ended before the create, have gone too.
	return 0, nil
}
