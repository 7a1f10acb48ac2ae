package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const ballastBytes = 24 << 20

// ballast returns memory that is never touched, and so takes none, but that counts as heap. It makes the
// collector wait for that much more garbage, where on a small heap it would run many times a second.
// It must be allocated early: Go clears, and so touches, a block that reuses any freed memory.
func ballast() []byte { return make([]byte, ballastBytes) }

// paceCollector tunes Go's garbage collector for a server until ctx ends. That holds
// for the whole process, so the command does it and the library does not.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var bursts burstDetector
	for percent := 100; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		metrics.Read(samples)
		live, allocated := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		if wanted := gcPercent(live); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
		if bursts.ended(live, allocated) {
			debug.FreeOSMemory() // an idle Go program would keep the burst's garbage for minutes
		}
	}
}

// gcPercent lets a small heap double between collections, as Go does by default, or grow by the ballast. A large
// one is mostly the cache, and may grow by only 40%, so that a full cache does not take twice its size.
func gcPercent(liveBytes uint64) int {
	const most, leastPercent = 128 << 20, 40
	liveBytes = max(liveBytes, ballastBytes)
	garbage := min(max(liveBytes-ballastBytes, ballastBytes+ballastBytes/4), most)
	return int(min(max(100*garbage/liveBytes/10*10, leastPercent), 100))
}

// burstDetector tells when a server has gone quiet after much work. Its fields are totals of allocated bytes.
type burstDetector struct{ lastTick, lastEnd uint64 }

// ended counts only a burst that has allocated about as much as a collection has to scan, which bounds the added work.
func (d *burstDetector) ended(live, allocated uint64) bool {
	const quiet = 256 << 10
	isQuiet := allocated-d.lastTick < quiet
	d.lastTick = allocated
	if !isQuiet || allocated-d.lastEnd < live/2 {
		return false
	}
	d.lastEnd = allocated
	return true
}
