package catalog

import (
	"context"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// keptPasts bounds the snapshots of the past in memory. Each holds only the CRDs that differ from today's.
const keptPasts = 4

// pasts keeps the snapshots that were last asked for, as a client makes many requests at one revision.
type pasts struct {
	// building admits one build at a time. It is a channel so that the others can give up.
	building chan struct{}

	mu sync.Mutex
	// recent has the most recently used snapshot last.
	recent []*Snapshot
	used   bool
}

// At returns the kinds exactly as they were in a view of the past, the deleted ones too. present is a later view.
func (c *Catalog) At(ctx context.Context, present, past view.View) (*Snapshot, error) {
	current, err := c.Current(ctx, view.Fixed(present))
	if err != nil {
		return nil, err
	}
	lastChange, err := present.LastChange(ctx, store.Collection{Resource: kind.Definitions})
	if err != nil || (lastChange <= past.Revision() && current.revision <= present.Revision()) {
		return current, err
	}
	if known := c.pasts.find(past.Revision()); known != nil {
		return known, nil
	}
	select {
	case c.pasts.building <- struct{}{}:
		defer func() { <-c.pasts.building }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if known := c.pasts.find(past.Revision()); known != nil {
		return known, nil
	}
	built, err := c.build(ctx, past, current)
	if err == nil {
		c.pasts.keep(built)
	}
	return built, err
}

func (p *pasts) find(revision int64) *Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.recent, func(s *Snapshot) bool { return s.revision == revision })
	if i < 0 {
		return nil
	}
	found := p.recent[i]
	p.recent, p.used = append(slices.Delete(p.recent, i, i+1), found), true
	return found
}

func (p *pasts) keep(built *Snapshot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.recent) == keptPasts {
		p.recent = slices.Delete(p.recent, 0, 1)
	}
	p.recent, p.used = append(p.recent, built), true
}

// sweep drops the snapshots, unless one has been used since the last sweep.
func (p *pasts) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.used {
		p.recent = nil
	}
	p.used = false
}
