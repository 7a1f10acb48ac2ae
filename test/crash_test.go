package test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
)

// ledger is what a crash test's clients were told.
type ledger struct {
	mu sync.Mutex
	// sizes has each object's last acknowledged size, or deleted.
	sizes map[string]int64
	// unsure has the outcome of each write that got no answer.
	unsure map[string]int64
	// revisions has the write that each revision was given to.
	revisions map[int64]string
	latest    int64
}

const deleted = -1

func TestKillLosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	const rounds, writers = 25, 8
	dir := t.TempDir()
	book := &ledger{sizes: map[string]int64{}, unsure: map[string]int64{}, revisions: map[int64]string{}}
	// With so short a window, compaction is running when some of the kills come.
	running, c := ownProcess(t, dir, "--watch-window", "100ms")
	widgets := c.widgets()
	for round := range rounds {
		floor := book.latest
		var remaining atomic.Int64
		remaining.Store(1 + rand.Int64N(300))
		var clients sync.WaitGroup
		for writer := range writers {
			clients.Go(func() {
				for i := 0; book.write(c, widgets, fmt.Sprintf("r%d-w%d-%d", round, writer, i/4), int64(i%4), floor); i++ {
					if remaining.Add(-1) == 0 {
						running.Kill()
					}
				}
			})
		}
		clients.Wait()
		running.Kill()

		id := c.id
		running, c = ownProcess(t, dir, "--watch-window", "100ms")
		c.id = id
		book.audit(t, c.expect(200, "GET", widgets, ""))
	}
}

// write takes an object one step through its life, and reports whether the server answered.
func (l *ledger) write(c *client, widgets, name string, step, floor int64) bool {
	method, path, body, header := "PATCH", widgets+"/"+name, fmt.Sprintf(`{"spec":{"size":%d}}`, step), mergePatch
	switch {
	case step == 0:
		method, path, body, header = "POST", widgets, c.widget(name, "", `"size":0`), "Content-Type: application/json"
	case step == 3 && rand.IntN(2) == 0:
		method, body, step = "DELETE", "", deleted
	}
	got, err := c.try(method, path, body, header)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.unsure[name] = step
		return false
	}
	if got.code > 201 {
		c.t.Errorf("%s %s: %s", method, path, got)
		return false
	}
	l.sizes[name] = step
	if step != deleted {
		revision := got.get("metadata.resourceVersion").Int()
		if earlier, used := l.revisions[revision]; used || revision <= floor {
			c.t.Errorf("%s got revision %d, but %d was reached before the crash, or %q has it", name, revision, floor, earlier)
		}
		l.revisions[revision], l.latest = name, max(l.latest, revision)
	}
	return true
}

func (l *ledger) audit(t *testing.T, list answer) {
	t.Helper()
	found := map[string]int64{}
	for _, item := range list.get("items").Array() {
		found[item.Get("metadata.name").Str] = item.Get("spec.size").Int()
	}
	for name, outcome := range l.unsure {
		if size, exists := found[name]; (exists && size == outcome) || (!exists && outcome == deleted) {
			l.sizes[name] = outcome
		}
	}
	clear(l.unsure)
	for name, want := range l.sizes {
		size, exists := found[name]
		if !exists {
			size = deleted
		}
		equal(t, "size of "+name, size, want)
		delete(found, name)
	}
	equal(t, "objects that nobody wrote", len(found), 0)
	revision := list.get("metadata.resourceVersion").Int()
	if revision < l.latest {
		t.Errorf("the revision went back from %d to %d", l.latest, revision)
	}
	l.latest = revision
}

func TestDeletionsResumeAfterAKill(t *testing.T) {
	t.Parallel()
	for _, what := range []string{"CRD", "namespace"} {
		dir := t.TempDir()
		running, c := ownProcess(t, dir)
		widgets := c.widgets()
		for i := range 300 {
			c.expect(201, "POST", widgets, c.widget(fmt.Sprint("w", i), "", ""))
		}
		// This one keeps the deletion from ending before the kill.
		c.expect(201, "POST", widgets, c.widget("held", `"finalizers":["a.io/hold"]`, ""))
		parent := map[string]string{"CRD": crdsPath + "/widgets." + c.group(), "namespace": "/api/v1/namespaces/" + c.id}[what]
		c.expect(200, "DELETE", parent, "")
		running.Kill()

		_, again := ownProcess(t, dir)
		eventually(t, "only the held object is left, and marked", func() bool {
			return again.do("GET", widgets, "").get("items.#.metadata.deletionGracePeriodSeconds").Raw == "[0]" && again.do("GET", widgets, "").get("items.#").Int() == 1
		})
		again.expect(403, "POST", widgets, c.widget("late", "", ""))
		again.expect(200, "PATCH", widgets+"/held", "metadata: {finalizers: null}", mergePatch)
		again.awaitGone(parent)
	}
}
