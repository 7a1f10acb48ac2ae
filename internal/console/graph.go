package console

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// A graph holds at most so many objects of a kind, and so many bytes in all.
	mostNodesOfAKind = 5000
	mostGraphBytes   = 32 << 20
	// graphPause gathers the changes for one update of the page.
	graphPause = 200 * time.Millisecond
)

// graphUpdate is the difference from the graph that the page has.
type graphUpdate struct {
	Changed []node      `json:"changed"`
	Removed []types.UID `json:"removed"`
	// Kinds has all that the graph covers, and Gaps those of them that it does not have whole, with the reason.
	Kinds []kind                 `json:"kinds,omitempty"`
	Gaps  map[string]failureKind `json:"gaps"`
}

// The gaps that are no failure: a kind has too many objects, or could be listed and not watched.
const (
	tooMany failureKind = "many"
	notLive failureKind = "still"
)

// graph gathers the nodes that the followers of all kinds find.
type graph struct {
	mu    sync.Mutex
	nodes map[types.UID]node
	// counts has the nodes by resource, and bytes their size.
	counts map[string]int
	bytes  int
	gaps   map[string]failureKind
	// unsent has the nodes that have changed or gone since the last update, and whether the page has each.
	unsent map[types.UID]bool
	stale  bool
}

// streamGraph sends the objects of a namespace, or of all, and then their changes.
// It first reads the object that the call names, if any, so that no limit leaves that out.
func (x *call) streamGraph(ctx context.Context) error {
	x.warnings.muted = true
	g := &graph{
		nodes: map[types.UID]node{}, counts: map[string]int{}, gaps: map[string]failureKind{}, unsent: map[types.UID]bool{},
	}
	following, ctx := errgroup.WithContext(ctx)
	following.Go(func() error {
		if root := x.ref(); root.Name != "" {
			k, err := x.findKind(ctx, root.Resource)
			if err != nil {
				return err
			}
			f := &follower{call: x, graph: g, kind: k, namespace: root.Namespace, name: root.Name}
			if err := f.start(ctx, following); err != nil {
				return err
			}
		}
		return x.sendGraph(ctx, g, following)
	})
	return following.Wait()
}

func (x *call) sendGraph(ctx context.Context, g *graph, following *errgroup.Group) error {
	followed := map[string]kind{}
	for discovered := (time.Time{}); ; {
		var kinds []kind
		if time.Since(discovered) > kindsLast {
			var err error
			if kinds, err = x.followNewKinds(ctx, g, following, followed); err != nil {
				return err
			}
			discovered = time.Now()
		}
		if update, changed := g.takeUpdate(); changed || kinds != nil {
			update.Kinds = kinds
			if err := x.send(update); err != nil {
				return err
			}
		}
		if x.point != nil {
			return nil
		}
		select {
		case <-time.After(graphPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// followNewKinds lists the kinds that have no follower yet. It returns all that are served, or nil if none was new.
func (x *call) followNewKinds(ctx context.Context, g *graph, following *errgroup.Group, followed map[string]kind) ([]kind, error) {
	kinds, err := x.listKinds(ctx)
	if err != nil {
		return nil, err
	}
	namespace, before := x.query.Get("within"), maps.Clone(followed)
	var listing errgroup.Group
	listing.SetLimit(readsAtOnce)
	for _, k := range kinds {
		// Events own nothing, and would fill the graph.
		isEvent := k.Resource == "events" || k.Resource == "events.events.k8s.io"
		if followed[k.Resource] == k || isEvent || !k.watchable || (namespace != "" && !k.Namespaced) {
			continue
		}
		followed[k.Resource] = k
		f := &follower{call: x, graph: g, kind: k, namespace: namespace}
		listing.Go(func() error { return f.start(ctx, following) })
	}
	if err := listing.Wait(); err != nil || maps.Equal(before, followed) {
		return nil, err
	}
	return kinds, nil
}

// put reports false if the graph has no room for a new node.
func (g *graph) put(n node) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	old, known := g.nodes[n.UID]
	if known && reflect.DeepEqual(old, n) {
		return true
	}
	growth := sizeOf(n)
	if known {
		growth -= sizeOf(old)
	}
	if g.bytes+growth > mostGraphBytes || (!known && g.counts[n.Resource] >= mostNodesOfAKind) {
		g.gaps[n.Resource], g.stale = tooMany, true
		return false
	}
	if !known {
		g.counts[n.Resource]++
	}
	g.bytes += growth
	g.nodes[n.UID], g.stale = n, true
	if _, waits := g.unsent[n.UID]; !waits {
		g.unsent[n.UID] = known
	}
	return true
}

func (g *graph) remove(uid types.UID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old, known := g.nodes[uid]; known {
		delete(g.nodes, uid)
		g.counts[old.Resource]--
		g.bytes -= sizeOf(old)
		// A node that came and went leaves nothing, or unsent would grow for as long as the page does not read.
		if pageHas, waits := g.unsent[uid]; waits && !pageHas {
			delete(g.unsent, uid)
		} else {
			g.unsent[uid], g.stale = true, true
		}
	}
}

func (g *graph) noteGap(resource string, why failureKind) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gaps[resource], g.stale = why, true
}

func (g *graph) takeUpdate() (update graphUpdate, changed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	update = graphUpdate{Changed: []node{}, Removed: []types.UID{}, Gaps: maps.Clone(g.gaps)}
	for _, uid := range slices.Sorted(maps.Keys(g.unsent)) {
		if n, exists := g.nodes[uid]; exists {
			update.Changed = append(update.Changed, n)
		} else {
			update.Removed = append(update.Removed, uid)
		}
	}
	clear(g.unsent)
	changed, g.stale = g.stale, false
	return update, changed
}

func sizeOf(n node) int {
	const fixed = 256
	size := fixed + len(n.Name) + len(n.Reason)
	for _, o := range n.Owners {
		size += fixed + len(o.UID) + len(o.Group) + len(o.Kind) + len(o.Name)
	}
	for _, finalizer := range n.Finalizers {
		size += fixed + len(finalizer)
	}
	return size
}
