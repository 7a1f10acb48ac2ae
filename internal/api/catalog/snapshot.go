package catalog

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/storage/store"
)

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

// Versions returns the served kinds that share k's objects, k among them. The slice must not be modified.
func (s *Snapshot) Versions(k *kind.Kind) []*kind.Kind {
	if definition := s.Definition(k.Collection); definition != nil {
		return definition.Kinds
	}
	if !k.Stored() || k.Definition != nil {
		return []*kind.Kind{k}
	}
	return s.catalog.versions[k.Collection]
}

// ByCollection returns the kind in which a collection is stored, served or not, or nil.
func (s *Snapshot) ByCollection(collection store.Collection) *kind.Kind {
	if definition := s.Definition(collection); definition != nil {
		return definition.Storage
	}
	return s.catalog.storedAs[collection]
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
