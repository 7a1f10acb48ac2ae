package robustness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// run is a cluster under recorded traffic.
type run struct {
	*cluster
	// random is for the faults. Each client has its own.
	random *rand.Rand
	// tamper, if set, stands between the clients and the servers.
	tamper  func(http.RoundTripper) http.RoundTripper
	began   time.Time
	journal func(through int64) []event

	clients, watchers crew
	reached           []atomic.Int64
	// values gives each write its own. acknowledged counts the writes that succeeded.
	values, acknowledged atomic.Int64
	// transferred counts the transactions that succeeded.
	transferred atomic.Int64
	// latest is the last revision that a client was told.
	latest atomic.Int64
	// writeLimit is the time limit of the client whose write was acknowledged last.
	writeLimit atomic.Int64

	mu      sync.Mutex
	history history
}

// crew is goroutines that stop together.
type crew struct {
	sync.WaitGroup
	cancel context.CancelFunc
}

func (c *crew) stop() {
	c.cancel()
	c.Wait()
}

func startRun(c *cluster, seed uint64, tamper func(http.RoundTripper) http.RoundTripper) *run {
	const clients, tellers = 6, 2
	kinds := []stream{
		{selector: everything}, {selector: everything, bookmarks: true},
		{selector: markedOnly}, {selector: markedOnly, bookmarks: true}, {selector: firstOnly, bookmarks: true},
		{selector: markedByQuery, bookmarks: true},
	}
	r := &run{cluster: c, random: rand.New(rand.NewPCG(seed, 0)), tamper: tamper, began: time.Now(), journal: c.keepJournal(), reached: make([]atomic.Int64, len(kinds))}
	ownRandom := func() *rand.Rand { return rand.New(rand.NewPCG(seed, r.random.Uint64())) }
	opened := c.openAccounts()
	r.latest.Store(c.replicas[0].insist("GET", cells, "").revision())
	var working, watching context.Context
	working, r.clients.cancel = context.WithCancel(c.t.Context())
	watching, r.watchers.cancel = context.WithCancel(c.t.Context())
	c.t.Cleanup(func() { r.clients.stop(); r.watchers.stop() })
	for range clients {
		each := &client{run: r, random: ownRandom()}
		r.clients.Go(func() { each.work(working) })
	}
	for i, kind := range kinds {
		each := &client{run: r, random: ownRandom()}
		r.watchers.Go(func() { each.watch(watching, kind, &r.reached[i]) })
	}
	for range tellers {
		each := &client{run: r, random: ownRandom()}
		r.clients.Go(func() { each.tell(working, opened) })
	}
	return r
}

func (r *run) now() time.Duration { return time.Since(r.began) }

func (r *run) anyReplica() *replica { return r.replicas[r.random.IntN(len(r.replicas))] }

func (r *run) record(edit func(*history)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.history)
}

func (r *run) awaitWrites(count int64) {
	r.t.Helper()
	goal := r.acknowledged.Load() + count
	eventually(r.t, "writes succeed", func() bool { return r.acknowledged.Load() >= goal })
}

// awaitCompaction waits until what is current now has left the watch window.
func (r *run) awaitCompaction() {
	r.t.Helper()
	path := fmt.Sprint(cells, "?resourceVersionMatch=Exact&resourceVersion=", r.latest.Load())
	reader, turn := &client{run: r}, 0
	eventually(r.t, "the store is compacted", func() bool {
		turn++ // some replica may be down
		return reader.askAt(r.t.Context(), *r.replicas[turn%len(r.replicas)].endpoint.Load(), "GET", path, "").code == http.StatusGone
	})
}

// finish ends the traffic with a write that every watcher selects, and gives them some time to see it.
func (r *run) finish(limit time.Duration) *history {
	r.t.Helper()
	r.clients.stop()
	h, last := &r.history, &client{run: r, random: r.random}
	eventually(r.t, "the last write succeeds", func() bool {
		op := last.send(r.t.Context(), operation{verb: []verb{create, patch}[r.random.IntN(2)], cell: cell{marked: true}})
		h.final = op.cell.revision
		return op.outcome == done
	})
	within(limit, func() bool {
		h.reached = nil
		for i := range r.reached {
			h.reached = append(h.reached, r.reached[i].Load())
		}
		return checkCaughtUp(h) == nil
	})
	r.watchers.stop()
	through := h.final
	for _, p := range r.replicas {
		op := operation{verb: list}
		op.addPage(p.insist("GET", cells, ""))
		r.noteAudit("the last list of "+p.name, p.insist("GET", accounts, "").get("items").Array())
		r.auditOtherRoutes(p)
		h.replicas, through = append(h.replicas, op), max(through, op.cell.revision)
	}
	h.log = replay(r.journal(through))
	return h
}

// auditOtherRoutes insists on the reads whose refusals the traffic puts up with, so that none can be refused throughout.
func (r *run) auditOtherRoutes(p *replica) {
	r.t.Helper()
	r.noteAudit("the last query of "+p.name, p.insist("GET", accountsByBalance, "").get("items").Array())
	var got answer
	eventually(r.t, p.name+" answers from the past", func() bool {
		// Without history, a revision can be read only until it is compacted.
		got = p.do("GET", fmt.Sprint(past, p.insist("GET", accounts, "").revision(), accounts), "")
		return got.code == http.StatusOK
	})
	r.noteAudit("the last read of the past of "+p.name, got.get("items").Array())
}
