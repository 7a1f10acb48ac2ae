package audit

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/coracle/coracle/trace"
)

// A hot loop is hotLoopRepeats of one action by one program of one user, each within hotLoopGap of the last.
const (
	hotLoopRepeats = 20
	hotLoopGap     = time.Second
	maxRuns        = 16 << 10
)

// loopDetector counts repeated actions. Its zero value is ready for use.
type loopDetector struct {
	mu   sync.Mutex
	seed maphash.Seed
	// runs is keyed by a hash, so that its size does not depend on the names.
	runs  map[uint64]run
	swept time.Time
}

type run struct {
	count int
	last  time.Time
}

// observe returns the length of the hot loop that a request is part of, or 0.
// Requests with different selections are different actions.
func (d *loopDetector) observe(r *trace.Request, selection string) int {
	// Clients read discovery in bursts, and a create with no name, such as a review, is a new question each time.
	if r.Resource == "" || (r.Verb == "create" && r.Name == "" && succeeded(r.Code)) {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.runs == nil {
		d.seed, d.runs = maphash.MakeSeed(), map[uint64]run{}
	}
	now := r.Time.Add(r.Duration)
	if now.Sub(d.swept) > hotLoopGap {
		maps.DeleteFunc(d.runs, func(_ uint64, old run) bool { return now.Sub(old.last) > 2*hotLoopGap })
		d.swept = now
	}
	key := maphash.Comparable(d.seed, struct {
		user, agent, selection string
		action                 trace.Action
	}{r.User, r.Agent, selection, r.Action})
	current, known := d.runs[key]
	if !known && len(d.runs) >= maxRuns {
		return 0
	}
	if r.Time.Sub(current.last) > hotLoopGap {
		current.count = 0
	}
	current = run{count: current.count + 1, last: now}
	d.runs[key] = current
	if current.count < hotLoopRepeats {
		return 0
	}
	return current.count
}
