package view

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Overlay is a view with the uncommitted changes of a transaction laid over it. It never changes: With returns another.
//
// Its changes have provisional revisions, which count on from that of the base and which other commits may take.
// So whatever outlives the transaction, such as an index or the catalog, must be built from Base.
type Overlay struct {
	base     View
	revision int64
	layers   map[store.Collection]*layer
}

// layer is the uncommitted changes to one collection.
type layer struct {
	// changes has the last change of each path.
	changes    *btree.BTreeG[overlaid]
	lastChange int64

	deriving sync.Mutex
	// derived is what Derive has made of the layer, and inherited what it last made of an earlier one.
	derived, inherited any
}

func (l *layer) lastDerived() any {
	l.deriving.Lock()
	defer l.deriving.Unlock()
	if l.derived != nil {
		return l.derived
	}
	return l.inherited
}

type overlaid struct {
	path   string
	object *storage.Object
	claims []string
	// inBase is set if the base has an object at the path.
	inBase bool
}

// current returns nil for a delete.
func (o overlaid) current() *storage.Object {
	if o.object.Op == store.Deleted {
		return nil
	}
	return o.object
}

// NewOverlay returns an overlay with no changes.
func NewOverlay(base View) *Overlay { return &Overlay{base: base, revision: base.Revision()} }

// Base returns the view without the changes.
func (o *Overlay) Base() View { return o.base }

// Revision returns the provisional revision of the last change.
func (o *Overlay) Revision() int64 { return o.revision }

// With returns the overlay after one more change, and the record that stands for it. It checks no condition.
// Calls on one overlay must not overlap, as each marks the shared tree copy-on-write.
func (o *Overlay) With(change *store.Change) (*Overlay, *storage.Object) {
	next := &Overlay{base: o.base, revision: o.revision + 1, layers: map[store.Collection]*layer{}}
	maps.Copy(next.layers, o.layers)
	changed := &layer{lastChange: next.revision}
	if earlier := o.layers[change.Collection]; earlier != nil {
		changed.changes, changed.inherited = earlier.changes.Clone(), earlier.lastDerived()
	} else {
		changed.changes = btree.NewG(degree, func(a, b overlaid) bool { return a.path < b.path })
	}
	obj := storage.NewObject(store.Record{
		Key: change.Key, Attributes: change.Attributes, Origin: change.Origin,
		Revision: next.revision, Op: change.Op, Value: change.Value.Fill(next.revision),
	})
	added := overlaid{path: obj.Path(), object: obj, inBase: change.Op != store.Created}
	if earlier, found := changed.changes.Get(added); found {
		added.inBase = earlier.inBase
	}
	if change.Op != store.Deleted {
		added.claims = change.Claims
	}
	changed.changes.ReplaceOrInsert(added)
	next.layers[change.Collection] = changed
	return next, obj
}

// find returns the last change of a key. It compares whole keys, as a name with a slash can spell another's path.
func (o *Overlay) find(key store.Key) (overlaid, bool) {
	changed := o.layers[key.Collection]
	if changed == nil {
		return overlaid{}, false
	}
	found, has := changed.changes.Get(overlaid{path: store.Path(key.Namespace, key.Name)})
	return found, has && found.object.Key == key
}

// Changed reports whether the overlay has a change of an object.
func (o *Overlay) Changed(key store.Key) bool {
	_, found := o.find(key)
	return found
}

// Collections returns those that the overlay has changes of.
func (o *Overlay) Collections() []store.Collection { return slices.Collect(maps.Keys(o.layers)) }

// Changes returns the last change of each object of a collection, in order of path. Deletes are among them.
func (o *Overlay) Changes(collection store.Collection) (changes []*storage.Object) {
	for _, each := range o.changesIn(Query{Collection: collection}) {
		changes = append(changes, each.object)
	}
	return changes
}

func (o *Overlay) changesIn(query Query) (changes []overlaid) {
	changed := o.layers[query.Collection]
	if changed == nil {
		return nil
	}
	prefix := store.Path(query.Namespace, "")
	changed.changes.AscendGreaterOrEqual(overlaid{path: max(prefix, query.From)}, func(each overlaid) bool {
		if !strings.HasPrefix(each.path, prefix) {
			return false
		}
		changes = append(changes, each)
		return true
	})
	return changes
}

// Get implements View.
func (o *Overlay) Get(ctx context.Context, key store.Key) (*storage.Object, error) {
	if changed, found := o.find(key); found {
		return changed.current(), nil
	}
	return o.base.Get(ctx, key)
}

// Range implements View, by merging the changes into the base's objects.
func (o *Overlay) Range(ctx context.Context, query Query) iter.Seq2[*storage.Object, error] {
	return func(yield func(*storage.Object, error) bool) {
		changes := o.changesIn(query)
		yieldChange := func() bool {
			obj := changes[0].current()
			changes = changes[1:]
			return obj == nil || yield(obj, nil)
		}
		for obj, err := range o.base.Range(ctx, query) {
			if err != nil {
				yield(nil, err)
				return
			}
			replaced := false
			for len(changes) > 0 && changes[0].path <= obj.Path() {
				replaced = changes[0].path == obj.Path()
				if !yieldChange() {
					return
				}
			}
			if !replaced && !yield(obj, nil) {
				return
			}
		}
		for len(changes) > 0 {
			if !yieldChange() {
				return
			}
		}
	}
}

// Count implements View.
func (o *Overlay) Count(ctx context.Context, query Query) (int64, error) {
	count, err := o.base.Count(ctx, query)
	if err != nil {
		return 0, err
	}
	for _, each := range o.changesIn(query) {
		if each.inBase {
			count--
		}
		if each.current() != nil {
			count++
		}
	}
	return count, nil
}

// LastChange implements View.
func (o *Overlay) LastChange(ctx context.Context, collection store.Collection) (int64, error) {
	if changed := o.layers[collection]; changed != nil {
		return changed.lastChange, nil
	}
	return o.base.LastChange(ctx, collection)
}

// CorrectClaimants turns the committed holders of some claims into those that the overlay has.
func (o *Overlay) CorrectClaimants(committed map[string]store.Key, claims []string) map[string]store.Key {
	holders := make(map[string]store.Key, len(committed))
	for claim, holder := range committed {
		if !o.Changed(holder) {
			holders[claim] = holder
		}
	}
	for _, changed := range o.layers {
		changed.changes.Ascend(func(each overlaid) bool {
			for _, claim := range each.claims {
				if slices.Contains(claims, claim) {
					holders[claim] = each.object.Key
				}
			}
			return true
		})
	}
	return holders
}

// Derive returns what build makes of a collection that the overlay has changes of.
// Later overlays share the result until they change that collection again. build is given the result before that, or nil.
func Derive[T any](o *Overlay, collection store.Collection, build func(earlier *T) (*T, error)) (*T, error) {
	changed := o.layers[collection]
	changed.deriving.Lock()
	defer changed.deriving.Unlock()
	if known, built := changed.derived.(*T); built {
		return known, nil
	}
	earlier, _ := changed.inherited.(*T)
	value, err := build(earlier)
	if err == nil {
		changed.derived = value
	}
	return value, err
}

type overlayKey struct{}

// WithOverlay returns a context for work within a transaction. It reaches the readers that
// are handed no view, which are the rules of kinds and the search for a webhook's Service.
func WithOverlay(ctx context.Context, o *Overlay) context.Context {
	return context.WithValue(ctx, overlayKey{}, o)
}

// OverlayOf returns the overlay of a context, or nil outside a transaction.
func OverlayOf(ctx context.Context) *Overlay {
	o, _ := ctx.Value(overlayKey{}).(*Overlay)
	return o
}

// LatestFor is Latest, or within a transaction its overlay.
func (c *Cache) LatestFor(ctx context.Context) View {
	if o := OverlayOf(ctx); o != nil {
		return o
	}
	return c.Latest()
}
