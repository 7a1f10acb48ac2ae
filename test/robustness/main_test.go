// Package robustness runs real servers under concurrent clients and faults, records what the
// clients were told, and holds that to the promises in docs/reliability.md.
package robustness

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

// patience is how long a test waits for a condition.
const patience = time.Minute

var (
	seed   = flag.Uint64("seed", 1, "what the clients' choices and the order of the faults derive from; 0 picks one")
	binary = flag.String("binary", "", "the coracle command to test, in place of one that is built from this tree")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
		fmt.Println("seed", *seed)
	}
	dir, err := os.MkdirTemp("", "coracle-robustness-")
	if err == nil && *binary == "" {
		*binary, err = testbed.Build(context.Background(), dir)
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir) // the verdict stands in any case
	os.Exit(code)
}

type storeKind string

const (
	memory   storeKind = "memory"
	sqlite   storeKind = "sqlite"
	postgres storeKind = "postgres"
	// replicated is PostgreSQL with a synchronous standby.
	replicated storeKind = "replicated"
)

func storeKinds() []storeKind { return []storeKind{postgres, replicated, sqlite, memory} }

// fault breaks something under traffic, checks how the servers take it, and mends it.
type fault struct {
	name   string
	inject func(*run)
}

func faultsOf(kind storeKind) []fault {
	if kind == replicated {
		return []fault{
			{"primary-killed", killPrimary}, {"primary-frozen", freezePrimary}, {"unconfirmed-commit", loseUnconfirmedCommit},
		}
	}
	faults := []fault{{"watchers-never-read", stallWatchers}}
	if kind != memory {
		faults = append(faults, fault{"kill", killReplica}, fault{"kill-in-crd-deletion", killInCRDDeletion}, fault{"live-copy", copyLiveStore})
	}
	fillDisk := fillSQLiteDisk
	switch kind {
	case memory:
		return append(faults, fault{"pause", pauseServer})
	case sqlite:
		faults = append(faults, fault{"pause", pauseServer}, fault{"kill-in-compaction", killInSQLiteCompaction}, fault{"foreign-lock", lockSQLite})
	case postgres:
		fillDisk = fillPostgresDisk
		faults = append(faults, fault{"pause-leader", pauseLeader}, fault{"pause-in-commit", pauseInCommit},
			fault{"kill-in-compaction", killInPostgresCompaction}, fault{"database-restart", restartDatabase},
			fault{"cut-in-commit", cutInCommit}, fault{"partition", partitionLeader})
	}
	if runtime.GOOS == "linux" {
		faults = append(faults, fault{"full-disk", fillDisk})
	}
	return faults
}

func TestEachFault(t *testing.T) {
	t.Parallel()
	surviveEach(t, cached(cellsResource))
}

func TestEachFaultWithNoCache(t *testing.T) {
	t.Parallel()
	surviveEach(t, uncached(accountsResource))
}

func surviveEach(t *testing.T, with setup) {
	for _, kind := range storeKinds() {
		for _, each := range faultsOf(kind) {
			t.Run(string(kind)+"/"+each.name, func(t *testing.T) { survive(t, kind, with, *seed, each) })
		}
	}
}

func survive(t *testing.T, kind storeKind, with setup, seed uint64, faults ...fault) {
	t.Parallel()
	r := startRun(startCluster(t, kind, with), seed, nil)
	r.awaitIndexes()
	for _, each := range faults {
		r.awaitWrites(20 + r.random.Int64N(60))
		t.Logf("%v: %s", r.now().Round(time.Millisecond), each.name)
		each.inject(r)
		r.awaitReady()
	}
	r.awaitWrites(40)
	r.awaitTransfer()
	r.awaitCompaction()
	r.awaitIndexes()
	for _, p := range r.replicas {
		p.expectAuditLog()
	}
	h := r.finish(patience)
	t.Logf("seed %d: %s", seed, h)
	for _, c := range checkers() {
		if err := c.check(h); err != nil {
			t.Errorf("not %s: %v", c.name, err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !within(patience, holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func within(limit time.Duration, holds func() bool) bool {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(limit); !holds(); <-ticker.C {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
