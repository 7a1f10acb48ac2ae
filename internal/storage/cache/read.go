package cache

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/storage/store"
)

// Get returns an object as of Revision, or nil. Call Sync first for a current read.
func (c *Cache) Get(ctx context.Context, key store.Key) (*Object, error) {
	var found *Object
	err := c.read(ctx, key.Collection, func(loaded *collection) {
		found, _ = loaded.objects.Get(&Object{path: Path(key.Namespace, key.Name)})
	})
	if found != nil && found.Key != key {
		return nil, nil // a name with a slash is not a namespace and a name
	}
	return found, err
}

// LastChange returns a number that moves whenever the collection changes.
func (c *Cache) LastChange(ctx context.Context, name store.Collection) (revision int64, err error) {
	err = c.read(ctx, name, func(loaded *collection) { revision = loaded.lastChange() })
	return revision, err
}

// Snapshot is a collection as it was at one revision.
type Snapshot struct {
	Revision int64
	objects  *btree.BTreeG[*Object]
}

// Snapshot returns a collection as of Revision. It copies nothing, and stops no writer.
func (c *Cache) Snapshot(ctx context.Context, name store.Collection) (snapshot Snapshot, err error) {
	err = c.read(ctx, name, func(loaded *collection) {
		loaded.cloning.Lock()
		defer loaded.cloning.Unlock()
		snapshot = Snapshot{Revision: c.Revision(), objects: loaded.objects.Clone()}
	})
	return snapshot, err
}

// SnapshotAt returns a collection as it was at a revision no later than
// Revision, or store.ErrCompacted.
func (c *Cache) SnapshotAt(ctx context.Context, name store.Collection, revision int64) (Snapshot, error) {
	c.mu.RLock()
	expired := c.expired
	c.mu.RUnlock()
	if revision < expired {
		return Snapshot{}, store.ErrCompacted
	}
	snapshot, err := c.Snapshot(ctx, name)
	if err != nil {
		return Snapshot{}, err
	}
	// An object's first later change holds the state to go back to.
	restored := map[string]bool{}
	for after := revision; after < snapshot.Revision; {
		changes, err := c.changes(ctx, name, after, nil)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return Snapshot{}, err
		}
		for _, event := range changes.Events {
			if event.Object.Revision > snapshot.Revision || restored[event.Object.path] {
				continue
			}
			restored[event.Object.path] = true
			if event.Previous == nil {
				snapshot.objects.Delete(event.Object)
			} else {
				snapshot.objects.ReplaceOrInsert(event.Previous)
			}
		}
		after = changes.Through
	}
	snapshot.Revision = revision
	return snapshot, nil
}

// Objects yields the objects of one namespace, or of all if it is empty, in
// order of Path, starting at the path from.
func (s Snapshot) Objects(namespace, from string) func(yield func(*Object) bool) {
	prefix := Path(namespace, "")
	return func(yield func(*Object) bool) {
		s.objects.AscendGreaterOrEqual(&Object{path: max(prefix, from)}, func(o *Object) bool {
			return strings.HasPrefix(o.path, prefix) && yield(o)
		})
	}
}
