package robustness

import (
	"fmt"
	"net/http"

	"github.com/coracle/coracle/internal/testbed"
)

// Parts of the statements at which a proxy steps in.
const (
	// beforeCommit is in the one between a transaction's rows and its COMMIT.
	beforeCommit = "pg_notify"
	// inCompaction is in the one that drops records, once the window has moved.
	inCompaction = "DELETE FROM coracle_replaced"
)

// stopAt holds back the next such statement of a replica, and returns a function that decides its fate.
func (p *replica) stopAt(statement string) func(testbed.Verdict) {
	p.t.Helper()
	sprung, verdict := make(chan struct{}, 1), make(chan testbed.Verdict, 1)
	p.proxy.Trap(statement, func() testbed.Verdict {
		sprung <- struct{}{}
		select {
		case given := <-verdict:
			return given
		case <-p.t.Context().Done():
			return testbed.CutRequest
		}
	})
	eventually(p.t, fmt.Sprintf("%s sends %q", p.name, statement), func() bool { return len(sprung) > 0 })
	return func(given testbed.Verdict) { verdict <- given }
}

func pauseLeader(r *run) {
	victim := r.leader(nil)
	defer victim.pause()()
	r.awaitSuccessor(victim)
}

// pauseInCommit stops a replica that has the lock which every write needs, and has sent only a part of its request.
func pauseInCommit(r *run) {
	victim := r.anyReplica()
	decide := victim.stopAt(beforeCommit)
	defer decide(testbed.Pass)
	defer victim.pause()()
	r.awaitSuccessor(victim)
}

func killInPostgresCompaction(r *run) {
	victim := r.leader(nil)
	decide := victim.stopAt(inCompaction)
	victim.server.Kill()
	decide(testbed.CutRequest)
	r.awaitSuccessor(victim)
	victim.start()
}

// cutInCommit loses commits on their way there, and answers on their way back.
func cutInCommit(r *run) {
	for range 5 {
		for _, verdict := range []testbed.Verdict{testbed.CutRequest, testbed.CutAnswer} {
			r.anyReplica().stopAt(beforeCommit)(verdict)
			r.awaitWrites(3)
		}
	}
}

func restartDatabase(r *run) {
	r.database.Stop()
	for _, p := range r.replicas {
		p.expectNoDatabase()
	}
	check(r.t, r.database.Start(r.t.Context()))
}

// partitionLeader leaves a replica its clients, while its packets to and from the database go nowhere.
func partitionLeader(r *run) {
	victim := r.leader(nil)
	defer victim.proxy.Hold()()
	victim.expectNoDatabase()
	r.awaitSuccessor(victim)
}

// fillPostgresDisk leaves PostgreSQL no room for its write-ahead log, which it answers by shutting down.
func fillPostgresDisk(r *run) {
	check(r.t, r.database.FillDisk(r.t.Context()))
	eventually(r.t, "the database gives up", func() bool { return r.replicas[0].probe().code == http.StatusServiceUnavailable })
	restartDatabase(r)
}

// expectNoDatabase checks that a replica lives on, says that it is not ready, and tells its clients to try again.
func (p *replica) expectNoDatabase() {
	p.t.Helper()
	requests := []struct {
		method, path, body string
		code               int
	}{
		{"GET", "/livez", "", 200}, {"GET", "/metrics", "", 200}, {"GET", "/version", "", 200}, {"GET", "/readyz", "", 500},
		{"GET", cells, "", 503}, {"GET", cells + "/k0", "", 503}, {"GET", cells + "?watch=1", "", 503},
		{"PATCH", cells + "/k0", "{}", 503}, {"POST", crdsPath, definition("Late", ".value"), 503},
	}
	failures := make(chan error)
	for _, request := range requests {
		go func() {
			var err error
			if got := p.do(request.method, request.path, request.body); got.code != request.code || (got.code == 503 && got.header.Get("Retry-After") == "") {
				err = fmt.Errorf("%s %s on %s without its database: got %s, want %d", request.method, request.path, p.name, got, request.code)
			}
			failures <- err
		}()
	}
	for range requests {
		if err := <-failures; err != nil {
			p.t.Error(err)
		}
	}
}
