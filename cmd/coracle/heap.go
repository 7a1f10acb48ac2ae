package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// ballast returns memory that is never touched, and so takes none, but that counts as heap. It makes the
// collector wait for that much more garbage, where on a small heap it would run many times a second.
// It must be allocated early: Go clears, and so touches, a block that reuses any freed memory.
func ballast() []byte { return make([]byte, 24<<20) }

// paceCollector tunes Go's garbage collector for a server until ctx ends. That holds
// for the whole process, so the command does it and the library does not.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 100; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		metrics.Read(live)
		if wanted := gcPercent(live[0].Value.Uint64()); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}

// gcPercent lets a small heap double between collections, as Go does by default. A large one is
// mostly the cache, and may grow by only 40%, so that a full cache does not take twice its size.
func gcPercent(liveBytes uint64) int {
	const garbage, least = 128 << 20, 40
	percent := 100 * garbage / max(liveBytes, garbage)
	return int(max(percent/10*10, least))
}
