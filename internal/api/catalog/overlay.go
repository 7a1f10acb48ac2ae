package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// overlaid returns the kinds that a step of a transaction sees. If earlier steps have changed CRDs,
// the snapshot is the transaction's own, so no other request is served by a definition that may never be committed.
func (c *Catalog) overlaid(ctx context.Context, overlay *view.Overlay) (*Snapshot, error) {
	committed, err := c.Current(ctx, view.Fixed(overlay.Base()))
	crds := store.Collection{Resource: kind.Definitions}
	if err != nil || !slices.Contains(overlay.Collections(), crds) {
		return committed, err
	}
	return view.Derive(overlay, crds, func(earlier *Snapshot) (*Snapshot, error) {
		definitions := map[string]*custom.Definition{}
		maps.Copy(definitions, committed.definitions)
		for _, crd := range overlay.Changes(crds) {
			if crd.Op == store.Deleted {
				delete(definitions, crd.Name)
				continue
			}
			if earlier != nil && crd.Revision <= earlier.revision {
				definitions[crd.Name] = earlier.definitions[crd.Name]
				continue
			}
			definition, err := custom.Parse(&crd.Record, definitions[crd.Name], c.env)
			if err != nil {
				return nil, err
			}
			definitions[crd.Name] = definition
		}
		return c.newSnapshot(overlay.Revision(), definitions), nil
	})
}
