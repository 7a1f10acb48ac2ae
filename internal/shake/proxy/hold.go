package proxy

import (
	"slices"
	"sync/atomic"
)

// Hold keeps events from a client. Each watch stops at its next event, so none is lost or reordered.
type Hold struct {
	proxy *Proxy
	// past, if not 0, is the revision of the lists that accept any. Only their resources are then held.
	past int64
	// only, if set, has the resources that a view of the past is for.
	only []string
	// took is set once an event was held or, for a view of the past, a list was served from it.
	took atomic.Bool

	// The proxy's mutex guards the rest.
	everything bool
	// resources is read only if everything is false.
	resources []string
	// changed is closed, and replaced, when the hold lets go of some resources.
	changed chan struct{}
	expired bool
	// stopped has the watches that wait at an event.
	stopped map[*eventStream]bool
}

// Hold holds back the events of a resource, or with "" those of all.
func (p *Proxy) Hold(resource string) *Hold {
	return p.add(&Hold{everything: resource == "", resources: []string{resource}})
}

// ServePast answers as a replica whose watch cache is stuck at a revision. That shows only in a
// list with resourceVersion=0, and in the watches of that resource, which get no event until the release.
// Each resource has a watch cache of its own. If some are named, the others are current.
func (p *Proxy) ServePast(revision int64, only ...string) *Hold {
	return p.add(&Hold{past: revision, only: only})
}

func (p *Proxy) add(h *Hold) *Hold {
	h.proxy, h.changed, h.stopped = p, make(chan struct{}), map[*eventStream]bool{}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds = append(p.holds, h)
	return h
}

// Took tells whether the hold has made a difference to the client.
func (h *Hold) Took() bool { return h.took.Load() }

// Release ends the hold, and sends what it held.
func (h *Hold) Release() { h.end(false) }

// Expire ends the hold, and ends with 410 each watch that had an event held. Its client must list again.
func (h *Hold) Expire() { h.end(true) }

// ReleaseOnly lets some resources of a view of the past catch up before the others.
func (h *Hold) ReleaseOnly(resources []string) {
	h.proxy.mu.Lock()
	defer h.proxy.mu.Unlock()
	h.resources = slices.DeleteFunc(h.resources, func(held string) bool { return slices.Contains(resources, held) })
	h.wake()
}

func (h *Hold) end(expired bool) {
	h.proxy.mu.Lock()
	defer h.proxy.mu.Unlock()
	if i := slices.Index(h.proxy.holds, h); i >= 0 {
		h.proxy.holds = slices.Delete(h.proxy.holds, i, i+1)
		h.expired = expired
		if expired {
			// They stop counting as open at once. Else the client could seem to be back before it has been told.
			for stream := range h.stopped {
				stream.leave()
			}
		}
		h.wake()
	}
}

func (h *Hold) wake() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// holdOf returns a hold that covers a resource, or nil. The caller has the mutex.
func (p *Proxy) holdOf(resource string) *Hold {
	for _, h := range p.holds {
		if h.everything || slices.Contains(h.resources, resource) {
			return h
		}
	}
	return nil
}

// pastHold returns the view of the past that is being served, or nil. The caller has the mutex.
func (p *Proxy) pastHold() *Hold {
	for _, h := range p.holds {
		if h.past != 0 {
			return h
		}
	}
	return nil
}
