// Package catalog knows which kinds are served. It publishes immutable
// snapshots, from which routes, discovery and OpenAPI all derive.
package catalog

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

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
	schemas          *openapi.Definitions
	documents        documents
	pasts            pasts

	rebuilding sync.Mutex
	current    atomic.Pointer[Snapshot]
}

// New returns a catalog of the built-in kinds and of the stored CRDs.
func New(api release.API, builtins []*kind.Kind, env custom.Environment, log *slog.Logger) *Catalog {
	c := &Catalog{env: env, log: log, builtins: builtins, schemas: openapi.NewDefinitions(api), documents: documents{api: api}}
	c.pasts.building = make(chan struct{}, 1)
	c.served = slices.DeleteFunc(slices.Clone(builtins), func(k *kind.Kind) bool { return k.Withdrawn })
	c.current.Store(c.newSnapshot(0, nil))
	return c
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

// Snapshot is the set of kinds at one revision.
type Snapshot struct {
	catalog     *Catalog
	revision    int64
	definitions map[string]*custom.Definition
	routes      map[schema.GroupVersionResource]*kind.Kind
	types       func() map[schema.GroupVersionKind]*kind.Kind
	groups      func() []*Group
}

func (c *Catalog) newSnapshot(revision int64, definitions map[string]*custom.Definition) *Snapshot {
	s := &Snapshot{
		catalog: c, revision: revision, definitions: definitions,
		routes: make(map[schema.GroupVersionResource]*kind.Kind, len(c.served)+len(definitions)),
	}
	for _, definition := range definitions {
		for _, k := range definition.Kinds {
			s.routes[k.GroupVersionResource()] = k
		}
	}
	for _, k := range c.served {
		s.routes[k.GroupVersionResource()] = k
	}
	s.types, s.groups = sync.OnceValue(s.indexTypes), sync.OnceValue(s.collectGroups)
	return s
}

// Route returns the kind at a URL, or nil.
func (s *Snapshot) Route(resource schema.GroupVersionResource) *kind.Kind { return s.routes[resource] }

// ByType returns the served kind of a type, or nil.
func (s *Snapshot) ByType(wanted schema.GroupVersionKind) *kind.Kind { return s.types()[wanted] }

func (s *Snapshot) indexTypes() map[schema.GroupVersionKind]*kind.Kind {
	types := make(map[schema.GroupVersionKind]*kind.Kind, len(s.routes))
	for _, k := range s.routes {
		if other := types[k.GroupVersionKind]; other == nil || k.Definition == nil {
			types[k.GroupVersionKind] = k
		}
	}
	return types
}

// Versions returns the served kinds that share k's objects, k among them.
func (s *Snapshot) Versions(k *kind.Kind) []*kind.Kind {
	if definition := s.Definition(k.Collection); definition != nil {
		return definition.Kinds
	}
	if !k.Stored() || k.Definition != nil {
		return []*kind.Kind{k}
	}
	return slices.DeleteFunc(slices.Clone(s.catalog.served), func(other *kind.Kind) bool { return other.Collection != k.Collection })
}

// ByCollection returns the kind in which a collection is stored, served or not, or nil.
func (s *Snapshot) ByCollection(collection store.Collection) *kind.Kind {
	if definition := s.Definition(collection); definition != nil {
		return definition.Storage
	}
	for _, k := range s.catalog.builtins {
		if k.Collection == collection && k.StoredAs == k.GroupVersionKind {
			return k
		}
	}
	return nil
}

// Definition returns the CRD of a collection, or nil.
func (s *Snapshot) Definition(collection store.Collection) *custom.Definition {
	if definition := s.definitions[collection.Resource]; definition != nil && definition.Collection == collection {
		return definition
	}
	return nil
}

// Definitions returns the CRDs, by name.
func (s *Snapshot) Definitions() []*custom.Definition {
	definitions := make([]*custom.Definition, 0, len(s.definitions))
	for _, name := range slices.Sorted(maps.Keys(s.definitions)) {
		definitions = append(definitions, s.definitions[name])
	}
	return definitions
}

// Latest returns the last snapshot that was built. Unlike Current it does not ask the store, so it may lag.
func (c *Catalog) Latest() *Snapshot { return c.current.Load() }
