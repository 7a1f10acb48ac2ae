package view

import (
	"time"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// idleAfter is how long a collection must go unread before another is loaded in its place. It is also how long
// one that did not fit is left in the store. Collections that cannot all fit therefore do not evict each other in turn.
const idleAfter = 30 * time.Second

func (r *resident) touch() {
	// Most reads find it set, and so do not write to a cache line that all of them share.
	if now := time.Now().Unix(); r.lastRead.Load() != now {
		r.lastRead.Store(now)
	}
}

func footprint(tally store.Tally) int64 { return tally.Bytes + tally.Objects*storage.ObjectOverhead }

// hasRoomFor reports whether a collection fits beside those in use. It leaves it a quarter of the budget to grow into.
func (c *Cache) hasRoomFor(bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.budget - c.used.Bytes()
	if bytes <= room {
		return bytes <= c.budget/4*3
	}
	idleSince := time.Now().Add(-idleAfter).Unix()
	for _, r := range c.residents {
		if r.account.Parent != nil && r.lastRead.Load() < idleSince {
			room += r.account.Bytes()
		}
	}
	return bytes <= min(room, c.budget/4*3)
}

func (c *Cache) trimIfOver() {
	if c.used.Bytes() <= c.budget {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trim()
	c.publish(c.latest.Load().revision)
}

// trim unloads the collections that were read least recently, until the rest fit. The caller holds mu, and publishes.
func (c *Cache) trim() {
	for c.used.Bytes() > c.budget {
		var victim *resident
		for _, r := range c.residents {
			if r.account.Parent != nil && (victim == nil || r.goesBefore(victim)) {
				victim = r
			}
		}
		if victim == nil {
			return // the excess is that of a load under way, which checks for itself
		}
		c.unload(victim)
		c.attempts[victim.name] = refusal()
	}
}

func (r *resident) goesBefore(other *resident) bool {
	mine, theirs := r.lastRead.Load(), other.lastRead.Load()
	return mine < theirs || (mine == theirs && r.account.Bytes() > other.account.Bytes())
}

func (c *Cache) unload(r *resident) {
	delete(c.residents, r.name)
	c.images.Delete(&image{name: r.name})
	r.release()
}

// release takes the collection off the budget. Views that still have it keep it alive until they end.
func (r *resident) release() {
	r.objects.Ascend(func(e entry) bool {
		e.object.ChargeTo(nil)
		return true
	})
}

// Residents returns how many collections the cache holds.
func (c *Cache) Residents() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.residents)
}

// Budget returns the most that Bytes may reach.
func (c *Cache) Budget() int64 { return c.budget }
