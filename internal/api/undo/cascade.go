package undo

import (
	"context"
	"slices"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// cascade returns the root, and what its deletion has touched below it, breadth first.
// The root may itself have been taken along by a larger deletion, whose rest stays deleted.
func (u *undo) cascade(ctx context.Context) ([]*item, error) {
	touched, err := u.touched(ctx)
	if err != nil {
		return nil, err
	}
	walk := &cascadeWalk{
		children: map[string][]*item{}, reached: []*item{u.root}, seen: map[string]bool{u.root.uid: true},
	}
	for _, each := range touched {
		for _, parent := range each.parents() {
			walk.children[parent] = append(walk.children[parent], each)
		}
	}
	for next := 0; next < len(walk.reached); {
		parents := walk.reached[next:min(next+ownersPerQuery, len(walk.reached))]
		next += len(parents)
		if err := u.descend(ctx, walk, parents); err != nil {
			return nil, err
		}
	}
	return walk.reached, nil
}

// cascadeWalk is the state of the search for what lies below the root.
type cascadeWalk struct {
	// children has the items that the deletion touched, by the handles of their parents.
	children map[string][]*item
	reached  []*item
	// seen has the UIDs of reached.
	seen map[string]bool
}

func (w *cascadeWalk) reach(parent *item, children []*item) {
	for _, child := range children {
		// An owner reference cannot lead into another namespace, so one that tries to has no part in this.
		foreign := parent.Namespace != "" && child.Namespace != parent.Namespace
		if !foreign && !w.seen[child.uid] {
			w.seen[child.uid] = true
			w.reached = append(w.reached, child)
		}
	}
}

// descend adds the children of some items to the walk. One query tells which of the items still have dependents.
func (u *undo) descend(ctx context.Context, walk *cascadeWalk, parents []*item) error {
	uids := make([]string, len(parents))
	for i, parent := range parents {
		uids[i] = parent.uid
	}
	stillOwners, err := u.Resources.Owners(ctx, uids)
	if err != nil {
		return err
	}
	for _, parent := range parents {
		if parent.Action == history.Relink {
			continue
		}
		for _, handle := range parent.handles() {
			walk.reach(parent, walk.children[handle])
		}
		if !slices.Contains(stillOwners, parent.uid) {
			continue
		}
		// The collector may not have come to these yet, or may have to leave them.
		survivors, err := u.survivors(ctx, parent.uid)
		if err != nil {
			return err
		}
		walk.reach(parent, survivors)
	}
	return nil
}

// survivors returns an item for each object that still names a deleted owner, and is not being deleted.
func (u *undo) survivors(ctx context.Context, owner string) ([]*item, error) {
	var items []*item
	for match, err := range store.Matches(ctx, u.Log.Search, store.Filter{Owner: owner}) {
		if err != nil {
			return nil, err
		}
		obj, err := u.get(ctx, match.Key)
		if err != nil {
			return nil, err
		}
		if obj == nil || obj.Terminating {
			continue
		}
		found := newItem(&obj.Record, history.Relink)
		found.owners, err = kind.OwnersIn(obj.Value)
		if err != nil {
			return nil, err
		}
		items = append(items, found)
	}
	return items, nil
}

// get returns an object as it is now, or nil.
func (u *undo) get(ctx context.Context, key store.Key) (*storage.Object, error) {
	v, err := u.request.Views.View(ctx)
	if err != nil {
		return nil, err
	}
	return v.Get(ctx, key)
}
