package proxy

import (
	"bytes"
	"hash/fnv"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/shake/admin"
	"github.com/coracle/coracle/internal/shake/state"
)

const (
	// maxWrites bounds the writes that are kept. Their names have at most a few hundred bytes.
	maxWrites = 10_000
	// maxRemembered bounds each of the record's maps.
	maxRemembered = 1000
)

// Activity is a summary of what the client has done. Whoever waits for it to settle compares two of these.
type Activity struct {
	// Connected is set once the current session has made a request, and EverConnected once any has.
	Connected, EverConnected bool
	// Attempts counts the writes, and Changes those that changed something. Neither counts Leases or Events.
	Attempts, Changes int
	// Novelties counts the requests that were the first of their sort since the last change. It stands
	// still while a client polls, or retries in vain.
	Novelties int
	// Noise is how many of the server's revisions may be the client's Leases, Events and heartbeats.
	Noise int64
	// Period is the longest time after which a read was repeated.
	Period time.Duration
	// Serving is the time that the requests have taken, other than watches.
	Serving time.Duration
	// Watches counts the open ones by resource.
	Watches map[string]int
}

// visit is what makes two requests the same to someone who looks for progress.
type visit struct {
	request  request
	selector string
	code     int
}

// record is what the client has done. The proxy's mutex guards it.
type record struct {
	Activity
	writes []Write
	// writing counts the writes under way.
	writing int
	watches map[string]int
	// recent has the requests since the last change, and lastRead the time of each read.
	recent   map[visit]bool
	lastRead map[visit]time.Time
	// digests has the last answer for each object, without its times.
	digests map[admin.Ref]uint64
	locks   map[admin.Ref]bool
	// These are sets of resources.
	read, delivered map[string]bool
	forbidden       map[string]bool
}

func newRecord() record {
	return record{
		watches: map[string]int{}, recent: map[visit]bool{}, lastRead: map[visit]time.Time{},
		digests: map[admin.Ref]uint64{}, locks: map[admin.Ref]bool{},
		read: map[string]bool{}, delivered: map[string]bool{}, forbidden: map[string]bool{},
	}
}

func (p *Proxy) changeRecord(change func(*record)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.record)
}

func (r *record) restart() {
	r.Connected, r.watches = false, map[string]int{}
	clear(r.recent)
	clear(r.lastRead)
}

func remember[K comparable, V any](all map[K]V, key K, value V) bool {
	if _, known := all[key]; !known && len(all) >= maxRemembered {
		return false
	}
	all[key] = value
	return true
}

// note records a request that has changed nothing.
func (r *record) note(made request, selector string, code int) {
	if code == http.StatusForbidden {
		remember(r.forbidden, made.verb+" "+made.resource(), true)
	}
	if IsChatter(made.resource()) || r.locks[made.Ref] {
		return
	}
	v := visit{made, selector, code}
	if !r.recent[v] && remember(r.recent, v, true) {
		r.Novelties++
	}
	if made.Resource == "" || made.isWrite() {
		return
	}
	remember(r.read, made.resource(), true)
	if last, repeated := r.lastRead[v]; repeated {
		r.Period = max(r.Period, time.Since(last))
	}
	remember(r.lastRead, v, time.Now())
}

func (r *record) add(made request, w Write) {
	r.Attempts++
	novelties := r.Novelties
	if w.Changed {
		r.Changes++
		clear(r.recent)
	} else {
		r.note(made, "", w.Code)
	}
	// Of the writes that change nothing, a client that polls makes any number.
	isNews := w.Changed || w.Fault != 0 || r.Novelties > novelties
	if isNews && len(r.writes) < maxWrites {
		const longestName = 300
		w.Name = w.Name[:min(len(w.Name), longestName)]
		r.writes = append(r.writes, w)
	}
}

func (r *record) addChatter(ref admin.Ref, isLock, committed bool) {
	if !committed {
		return
	}
	r.Noise++
	if isLock {
		remember(r.locks, ref, true)
	}
}

// isHeartbeat tells whether a write that made a revision has changed only times, and counts it as noise if so.
func (r *record) isHeartbeat(made request, digest uint64) bool {
	updates := made.verb == "update" || made.verb == "patch"
	if updates && digest != 0 && r.digests[made.Ref] == digest {
		r.Noise++
		return true
	}
	remember(r.digests, made.Ref, digest)
	return false
}

// digestOf returns a hash of an object in JSON that leaves out what a heartbeat changes. For protobuf it is 0.
func digestOf(body []byte) uint64 {
	if bytes.HasPrefix(body, []byte(protobufMagic)) {
		return 0
	}
	hash := fnv.New64a()
	_, _ = hash.Write(state.Timeless(body)) // a hash takes any write
	return hash.Sum64()
}

// Activity returns what the client has done so far.
func (p *Proxy) Activity() Activity {
	p.mu.Lock()
	defer p.mu.Unlock()
	activity := p.record.Activity
	activity.Noise += int64(p.record.writing)
	activity.Watches = maps.Clone(p.record.watches)
	maps.DeleteFunc(activity.Watches, func(_ string, open int) bool { return open == 0 })
	return activity
}

// Writes returns the client's writes in the order of their answers. It leaves out Leases, Events,
// and repetitions that changed nothing.
func (p *Proxy) Writes() []Write {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.record.writes)
}

// Locks returns the objects with which the client has elected itself.
func (p *Proxy) Locks() []admin.Ref {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.record.locks))
}

// HasRead tells whether the client has asked for objects of a resource.
func (p *Proxy) HasRead(resource string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.record.read[resource]
}

// Forbidden returns the verbs and resources for which the client was answered 403.
func (p *Proxy) Forbidden() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.record.forbidden))
}

// NextStep returns the resources of which the client got events since the last call. It also
// forgets what the client has done, so that its answer to a step is not taken for a repetition.
func (p *Proxy) NextStep() (delivered []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delivered = slices.Sorted(maps.Keys(p.record.delivered))
	clear(p.record.delivered)
	clear(p.record.digests)
	clear(p.record.recent)
	return delivered
}
