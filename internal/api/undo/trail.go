package undo

import (
	"context"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// trail sums up what one deletion did to an object: it may have taken owners off it, marked it, and removed it.
type trail struct {
	item *item
	// unlinkedAt is the revision of the first change, if that took owners off the object.
	unlinkedAt int64
	// markedAt is the revision at which the object was first seen to be terminating, if it was.
	markedAt int64
	removed  bool
}

// trails reduces the records of one deletion to a trail for each object, and keeps none of their values.
type trails struct {
	byUID   map[string]int
	inOrder []trail
	// names and owners intern what many objects have in common. The keys of owners are JSON.
	names  map[string]string
	owners map[string][]metav1.OwnerReference
}

func newTrails() *trails {
	return &trails{byUID: map[string]int{}, names: map[string]string{}, owners: map[string][]metav1.OwnerReference{}}
}

// add takes the next record of the deletion.
func (t *trails) add(record *store.Record) (err error) {
	found := t.trailOf(record)
	if found.removed {
		return nil
	}
	found.removed = record.Op == store.Deleted
	if record.Terminating && found.markedAt == 0 {
		found.markedAt = record.Revision
	}
	found.item.setState(record)
	found.item.owners, err = t.ownersIn(record.Value)
	return err
}

func (t *trails) trailOf(record *store.Record) *trail {
	if place, known := t.byUID[record.UID]; known {
		return &t.inOrder[place]
	}
	added := trail{item: newItem(record, history.Relink)}
	for _, name := range []*string{&added.item.Resource, &added.item.Namespace, &added.item.definition} {
		*name = t.intern(*name)
	}
	if record.Op == store.Updated && !record.Terminating {
		added.unlinkedAt = record.Revision
	}
	t.byUID[record.UID] = len(t.inOrder)
	t.inOrder = append(t.inOrder, added)
	return &t.inOrder[len(t.inOrder)-1]
}

func (t *trails) intern(name string) string {
	if known, has := t.names[name]; has {
		return known
	}
	t.names[name] = name
	return name
}

func (t *trails) ownersIn(value []byte) ([]metav1.OwnerReference, error) {
	text := gjson.GetBytes(value, "metadata.ownerReferences").Raw
	if known, has := t.owners[text]; has {
		return known, nil
	}
	owners, err := kind.OwnersIn(value)
	// Siblings are mostly deleted together, so a few recent lists serve.
	const mostRemembered = 256
	if len(t.owners) == mostRemembered {
		clear(t.owners)
	}
	t.owners[text] = owners
	return owners, err
}

// touched returns an item for each object, other than the root, that has a record with the undo's cause.
func (u *undo) touched(ctx context.Context) ([]*item, error) {
	found, err := u.readTrails(ctx)
	if err != nil {
		return nil, err
	}
	items := make([]*item, len(found))
	for i, each := range found {
		items[i] = each.item
	}
	size := func(each trail) int { return each.item.size }
	return items, verbs.EachWithin(ctx, verbs.Values(found), size, u.complete)
}

func (u *undo) readTrails(ctx context.Context) ([]trail, error) {
	const perRead = 1024
	found := newTrails()
	for after := int64(0); ; {
		records, err := u.Log.Caused(ctx, u.cause, after, perRead)
		if err != nil || len(records) == 0 {
			return found.inOrder, err
		}
		for i := range records {
			record := &records[i]
			if kind.Ephemeral(record.Resource) || record.UID == u.root.uid || u.isDerived(record) {
				continue
			}
			if err := found.add(record); err != nil {
				return nil, err
			}
		}
		after = records[len(records)-1].Revision
	}
}

// complete gives a trail's item its action, and the state and the owners that it had before the deletion.
func (u *undo) complete(ctx context.Context, t trail) error {
	i := t.item
	if t.removed || t.markedAt != 0 {
		i.Action = history.Restore
	}
	if t.markedAt != 0 && !t.removed {
		i.Error = "its deletion is under way; undo it once it has gone"
	}
	// owned is the record to take the owners from, unless that is the trail's last.
	var owned *store.Record
	if t.markedAt != 0 {
		earlier, err := u.beforeMark(ctx, i.Ref, i.uid, t.markedAt)
		if err != nil {
			return err
		}
		if earlier == nil {
			i.forgotten = true
		} else {
			i.setState(earlier)
			owned = earlier
		}
	}
	if t.unlinkedAt != 0 {
		earlier, err := u.latest(ctx, i.Ref, t.unlinkedAt-1, anyRecord)
		if err != nil {
			return err
		}
		if earlier == nil {
			i.forgotten = true
		} else {
			owned = earlier
		}
	}
	if owned == nil {
		return nil
	}
	var err error
	i.owners, err = kind.OwnersIn(owned.Value)
	return err
}
