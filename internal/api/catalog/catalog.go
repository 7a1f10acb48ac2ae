// Package catalog knows which kinds are served. It publishes immutable
// snapshots, from which routes, discovery and OpenAPI all derive.
package catalog

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/kind/openapi"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Catalog follows the stored CRDs.
type Catalog struct {
	env custom.Environment
	log *slog.Logger
	// builtins has the withdrawn kinds too, whose stored objects the controllers still have to reach.
	builtins, served []*kind.Kind
	// storedAs has the built-in kind in which each collection is stored, and versions the served ones that share it.
	storedAs map[store.Collection]*kind.Kind
	versions map[store.Collection][]*kind.Kind

	schemas   *openapi.Definitions
	documents documents
	pasts     pasts

	rebuilding sync.Mutex
	current    atomic.Pointer[Snapshot]
}

// New returns a catalog of the built-in kinds and of the stored CRDs.
func New(api release.API, builtins []*kind.Kind, env custom.Environment, log *slog.Logger) *Catalog {
	c := &Catalog{env: env, log: log, builtins: builtins, schemas: openapi.NewDefinitions(api), documents: documents{api: api}}
	c.pasts.building = make(chan struct{}, 1)
	c.served = slices.DeleteFunc(slices.Clone(builtins), func(k *kind.Kind) bool { return k.Withdrawn })
	c.indexBuiltins()
	c.current.Store(c.newSnapshot(0, nil))
	return c
}

func (c *Catalog) indexBuiltins() {
	c.storedAs, c.versions = map[store.Collection]*kind.Kind{}, map[store.Collection][]*kind.Kind{}
	for _, k := range c.builtins {
		if k.StoredAs == k.GroupVersionKind && c.storedAs[k.Collection] == nil {
			c.storedAs[k.Collection] = k
		}
	}
	for _, k := range c.served {
		c.versions[k.Collection] = append(c.versions[k.Collection], k)
	}
}

// API returns the release that the server stands for.
func (c *Catalog) API() release.API { return c.documents.api }

// Current returns the kinds as of the view that a source gives, or later.
func (c *Catalog) Current(ctx context.Context, views view.Source) (*Snapshot, error) {
	v, err := views.View(ctx)
	if err != nil {
		return nil, err
	}
	if overlay, within := v.(*view.Overlay); within {
		return c.overlaid(ctx, overlay)
	}
	definitions := store.Collection{Resource: kind.Definitions}
	wanted, err := v.LastChange(ctx, definitions)
	if err != nil {
		return nil, err
	}
	if current := c.current.Load(); current.revision >= wanted {
		return current, nil
	}
	c.rebuilding.Lock()
	defer c.rebuilding.Unlock()
	previous := c.current.Load()
	if previous.revision >= wanted {
		return previous, nil
	}
	next, err := c.build(ctx, v, previous)
	if err != nil {
		return nil, err
	}
	c.current.Store(next)
	for name, definition := range previous.definitions {
		definition.Retire(next.definitions[name])
	}
	return next, nil
}

// build returns the kinds of a view. It shares with another snapshot the definitions that are the same there.
func (c *Catalog) build(ctx context.Context, v view.View, other *Snapshot) (*Snapshot, error) {
	var stored []*storage.Object
	for crd, err := range v.Range(ctx, view.Query{Collection: store.Collection{Resource: kind.Definitions}}) {
		if err != nil {
			return nil, err
		}
		stored = append(stored, crd)
	}
	return c.newSnapshot(v.Revision(), c.parse(stored, other)), nil
}

func (c *Catalog) parse(stored []*storage.Object, previous *Snapshot) map[string]*custom.Definition {
	definitions := make(map[string]*custom.Definition, len(previous.definitions)+1)
	for _, crd := range stored {
		if crd.Lost() {
			c.log.Error("cannot serve a damaged definition; its objects are kept", "name", crd.Name)
			continue
		}
		definition := previous.definitions[crd.Name]
		if definition == nil || definition.Revision != crd.Revision {
			var err error
			if definition, err = custom.Parse(&crd.Record, definition, c.env); err != nil {
				// One unreadable CRD must not take the other kinds with it.
				c.log.Error("cannot serve a definition", "error", err)
				continue
			}
		}
		definitions[crd.Name] = definition
	}
	return definitions
}

// Builtin returns a built-in resource, named with its group, in the version in which it is stored.
func (c *Catalog) Builtin(resource string) *kind.Kind {
	return c.current.Load().ByCollection(store.Collection{Resource: resource})
}

// Sweep frees what was compiled and has not been used since the last Sweep.
func (c *Catalog) Sweep() {
	for _, k := range c.builtins {
		k.Rules.Sweep()
	}
	for _, definition := range c.current.Load().definitions {
		definition.Sweep()
	}
	c.documents.sweep()
	c.pasts.sweep()
}

// Latest returns the last snapshot that was built. Unlike Current it does not ask the store, so it may lag.
func (c *Catalog) Latest() *Snapshot { return c.current.Load() }
