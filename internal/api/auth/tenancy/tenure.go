package tenancy

import (
	"context"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// Reauthorize checks a request's credentials and rights once more.
type Reauthorize func(ctx context.Context, views view.Source) error

// Guard returns a source that gives no view in which a namespace is newer than
// the revision at which a request was authorized, unless the request is allowed in that view too.
func Guard(views view.Source, namespace string, authorizedAt int64, again Reauthorize) view.Source {
	return guarded{views: views, namespace: namespace, authorizedAt: authorizedAt, again: again}
}

type guarded struct {
	views        view.Source
	namespace    string
	authorizedAt int64
	again        Reauthorize
}

func (g guarded) View(ctx context.Context) (view.View, error) {
	v, err := g.views.View(ctx)
	if err != nil || v.Revision() == g.authorizedAt {
		return v, err
	}
	current, err := v.Get(ctx, kind.BuiltinKey(kind.Namespaces, "", g.namespace))
	if err == nil && current != nil && current.Revision > g.authorizedAt {
		err = g.again(ctx, view.Fixed(v))
	}
	return v, err
}

// Tenure is a lasting permission, such as that of a watch, to act in a namespace.
type Tenure struct {
	again   Reauthorize
	views   view.Source
	tenancy *Tenancy
	action  authorizer.AttributesRecord
	// uid is that of the namespace in which the action was last authorized.
	uid string
}

// Begin ties an action to today's namespace.
func (t *Tenancy) Begin(
	ctx context.Context,
	views view.Source,
	action authorizer.AttributesRecord,
	again Reauthorize,
) (*Tenure, error) {
	everywhere, err := t.allowedEverywhere(ctx, views, action)
	if err != nil || everywhere {
		return &Tenure{}, err
	}
	tenure := &Tenure{tenancy: t, views: views, action: action, again: again}
	return tenure, tenure.Check(ctx)
}

// Check authorizes the action again if another namespace has taken the name. When it returns
// nil, whatever was read from the cache before the call is the user's to see.
func (t *Tenure) Check(ctx context.Context) error {
	if t.action.Namespace == "" {
		return nil
	}
	current, err := t.tenancy.namespace(ctx, t.views, t.action.Namespace)
	switch {
	case err != nil:
		return err
	case current == nil:
		// A whole namespace may have come and gone since the last call.
		return t.checkLast(ctx)
	case current.UID == t.uid:
		return nil
	}
	return t.renew(ctx, current.UID)
}

func (t *Tenure) checkLast(ctx context.Context) error {
	last, err := t.tenancy.lastRecord(ctx, t.action.Namespace)
	if err != nil || last.UID == "" || last.UID == t.uid {
		return err
	}
	return t.renew(ctx, last.UID)
}

func (t *Tenure) renew(ctx context.Context, uid string) error {
	err := t.again(ctx, t.views)
	if err == nil {
		t.uid = uid
	}
	return err
}
