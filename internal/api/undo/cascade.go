package undo

import (
	"cmp"
	"context"
	"slices"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// parents returns the handles of what an item depends on: its owners, its CRD and its namespace.
func (i *item) parents() []string {
	parents := []string{i.record.Definition, "namespace/" + i.Namespace}
	for _, owner := range i.owners {
		parents = append(parents, string(owner.UID))
	}
	return parents
}

// handles returns the names by which other items depend on this one.
func (i *item) handles() []string {
	if i.Resource == kind.Namespaces {
		return []string{i.record.UID, "namespace/" + i.Name}
	}
	return []string{i.record.UID}
}

// cascade returns the root, and what its deletion has touched below it. The
// root may itself have been taken along by a larger one, whose rest stays deleted.
func (u *undo) cascade(ctx context.Context) ([]*item, error) {
	touched, err := u.touched(ctx)
	if err != nil {
		return nil, err
	}
	children := map[string][]*item{}
	for _, each := range touched {
		for _, parent := range each.parents() {
			children[parent] = append(children[parent], each)
		}
	}
	all, seen := []*item{u.root}, map[string]bool{u.root.record.UID: true}
	for next := 0; next < len(all); next++ {
		if all[next].Action == history.Relink {
			continue
		}
		// The collector may not have come to these yet, or may have to leave them.
		living, err := u.living(ctx, all[next].record.UID)
		if err != nil {
			return nil, err
		}
		var below []*item
		for _, handle := range all[next].handles() {
			below = append(below, children[handle]...)
		}
		for _, child := range append(below, living...) {
			// An owner reference cannot lead into another namespace, so one that tries to has no part in this.
			foreign := all[next].Namespace != "" && child.Namespace != all[next].Namespace
			if !foreign && !seen[child.record.UID] {
				seen[child.record.UID], all = true, append(all, child)
			}
		}
	}
	return all, nil
}

// touched returns an item for each object that has a record with the undo's cause.
func (u *undo) touched(ctx context.Context) ([]*item, error) {
	const step = 1024
	var trails [][]store.Record
	places := map[string]int{}
	for after, more := int64(0), true; more; {
		records, err := u.Log.Caused(ctx, u.cause, after, step)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if after = record.Revision; kind.Ephemeral(record.Resource) || record.UID == u.root.record.UID {
				continue
			}
			if _, known := places[record.UID]; !known {
				places[record.UID], trails = len(trails), append(trails, nil)
			}
			trails[places[record.UID]] = append(trails[places[record.UID]], record)
		}
		more = len(records) > 0
	}
	items := make([]*item, len(trails))
	return items, verbs.Each(ctx, trails, func(ctx context.Context, trail []store.Record) (err error) {
		items[places[trail[0].UID]], err = u.itemFor(ctx, trail)
		return err
	})
}

// itemFor takes what one deletion did to an object: it may have taken owners off it, marked it, and removed it.
func (u *undo) itemFor(ctx context.Context, trail []store.Record) (_ *item, err error) {
	first, last := &trail[0], &trail[len(trail)-1]
	found := &item{Step: history.Step{Ref: refOf(first.Key), Action: history.Relink}, record: last}
	if ending := slices.IndexFunc(trail, func(r store.Record) bool { return r.Terminating || r.Op == store.Deleted }); ending >= 0 {
		earlier, err := u.beforeDeletion(ctx, &trail[ending])
		if err != nil {
			return nil, err
		}
		found.record, found.forgotten = cmp.Or(earlier, last), earlier == nil
		if found.Action = history.Restore; last.Op != store.Deleted {
			found.Error = "its deletion is under way; undo it once it has gone"
		}
	}
	owned := found.record
	if first.Op == store.Updated && !first.Terminating {
		earlier, err := u.latest(ctx, found.Ref, first.Revision-1, anyRecord)
		if err != nil {
			return nil, err
		}
		owned, found.forgotten = cmp.Or(earlier, owned), found.forgotten || earlier == nil
	}
	found.owners, err = kind.OwnersIn(owned.Value)
	return found, err
}

func (u *undo) living(ctx context.Context, owner string) (items []*item, err error) {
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
		found := &item{Step: history.Step{Ref: refOf(match.Key), Action: history.Relink}, record: &obj.Record}
		if found.owners, err = kind.OwnersIn(obj.Value); err != nil {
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
