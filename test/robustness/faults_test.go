package robustness

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// killReplica kills the one that has the lead, as it has most to leave undone.
func killReplica(r *run) {
	victim := r.leader(nil)
	victim.server.Kill()
	r.awaitSuccessor(victim)
	victim.start()
}

// awaitSuccessor waits until the other replicas, if there are any, do without one.
func (r *run) awaitSuccessor(absent *replica) {
	r.t.Helper()
	if len(r.replicas) > 1 {
		r.leader(absent)
		r.awaitWrites(10)
		r.awaitCompaction()
	}
}

// pauseServer stops a sole server until its clients have given up on requests that it will still find.
func pauseServer(r *run) {
	defer r.replicas[0].pause()()
	paused := r.now()
	abandoned := func(op operation) bool { return op.verb.writes() && op.outcome == unknown && op.began > paused }
	eventually(r.t, "a client gives up on a write", func() (found bool) {
		r.record(func(h *history) { found = slices.ContainsFunc(h.operations, abandoned) })
		return found
	})
}

func killInCRDDeletion(r *run) {
	const crates, crd = "/apis/" + group + "/v1/crates", crdsPath + "/crates." + group
	crate := func(name, finalizers string) string {
		return fmt.Sprintf(`{"apiVersion":"%s/v1","kind":"Crate","metadata":{"name":%q,"finalizers":[%s]}}`, group, name, finalizers)
	}
	victim := r.leader(nil)
	victim.insist("POST", crdsPath, definition("Crate", ".metadata.name"))
	// This one keeps the deletion from ending before the kill.
	victim.insist("POST", crates, crate("held", `"coracle.dev/hold"`))
	var filling errgroup.Group
	filling.SetLimit(16)
	for i := range 300 {
		filling.Go(func() error {
			victim.do("POST", crates, crate(fmt.Sprint("c", i), "")) // one more or less does not matter
			return nil
		})
	}
	check(r.t, filling.Wait())
	victim.insist("DELETE", crd, "")
	victim.server.Kill()

	if r.kind == postgres {
		defer victim.start()
	} else {
		victim.start()
	}
	heir := r.leader(victim)
	eventually(r.t, "only the held object is left, and marked", func() bool {
		left := heir.do("GET", crates, "")
		return left.get("items.#").Int() == 1 && left.get("items.0.metadata.deletionTimestamp").Exists()
	})
	if got := heir.do("POST", crates, crate("late", "")); got.code/100 == 2 {
		r.t.Errorf("a create under a CRD that is being deleted: %s", got)
	}
	heir.insist("PATCH", crates+"/held", `{"metadata":{"finalizers":null}}`)
	eventually(r.t, "the CRD is gone", func() bool { return heir.do("GET", crd, "").code == http.StatusNotFound })
}

// stallWatchers opens watches that nobody reads until the server has ended them. What they hold then goes to the checkers.
func stallWatchers(r *run) {
	const count = 50
	p := r.anyReplica()
	narrow := p.connect(&http.HTTP2Config{MaxReceiveBufferPerStream: 16 << 10})
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*patience)
	defer cancel()
	stalled := map[*stream]*http.Response{}
	for range count {
		s := &stream{bookmarks: true, after: r.latest.Load()}
		response, err := narrow.open(ctx, "GET", s.path(), "") //nolint:bodyclose // read closes it
		check(r.t, err)
		stalled[s] = response
	}
	gauge := regexp.MustCompile(`(?m)^coracle_watches (\d+)$`)
	eventually(r.t, "the server ends the watches that are not read", func() bool {
		r.awaitWrites(10)
		latest := r.latest.Load()
		eventually(r.t, "the other watchers go on", func() bool { return r.reached[0].Load() >= latest })
		open, err := strconv.Atoi(gauge.FindStringSubmatch(p.insist("GET", "/metrics", "").body)[1])
		return err == nil && open <= len(r.reached)+1
	})
	// The count cannot tell the last few from the other watchers, and to read those revives them.
	latest := r.latest.Load()
	for s, response := range stalled {
		s.read(response, func() bool { return s.position() < latest })
		r.record(func(h *history) { h.streams = append(h.streams, s) })
	}
}

// copyLiveStore copies the store under traffic. What a server then finds in the copy goes to the checkers, as a list of the past.
func copyLiveStore(r *run) {
	copied := &replica{t: r.t, name: "the copy", dir: r.t.TempDir(), flags: r.keyFlags}
	floor := r.latest.Load()
	output, err := exec.CommandContext(r.t.Context(), *binary, "store", "copy", r.address, copied.file()).CombinedOutput()
	op := operation{verb: listAt, outcome: done}
	if _, scanErr := fmt.Sscanf(string(output), "Copied everything up to resourceVersion %d", &op.expect); err != nil || scanErr != nil || op.expect < floor {
		r.t.Fatalf("a copy begun after revision %d: %v: %s", floor, err, output)
	}
	copied.start()
	defer copied.server.Kill()
	op.addPage(copied.insist("GET", cells, ""))
	op.cell.revision = op.expect // the new server may have written something of its own since
	r.record(func(h *history) { h.operations = append(h.operations, op) })
}

// probe is a write outside the recorded traffic.
func (p *replica) probe() answer {
	return p.do("POST", "/api/v1/namespaces/default/configmaps", `{"metadata":{"generateName":"probe-"}}`)
}
