package robustness

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

var faultCount = flag.Int("faults", 0, "how many faults TestAllFaultsInTurn causes, on all stores together")

// turn is one cluster of the long run, and the faults that it gets, one after another.
type turn struct {
	round  int
	kind   storeKind
	setup  setup
	faults []fault
}

// planTurns shares out so many faults. In each round, every store gets each of its own three times, in a random order.
func planTurns(count int, seed uint64) (turns []turn) {
	random, all := rand.New(rand.NewPCG(seed, 0)), setups()
	for round := 0; count > 0; round++ {
		for _, kind := range storeKinds() {
			faults := slices.Repeat(faultsOf(kind), 3)
			random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
			if faults = faults[:min(len(faults), count)]; len(faults) > 0 {
				turns = append(turns, turn{round, kind, all[round%len(all)], faults})
			}
			count -= len(faults)
		}
	}
	return turns
}

// TestAllFaultsInTurn is the long run. As many clusters run side by side as -parallel allows.
func TestAllFaultsInTurn(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	survived, total, skipped := map[string]int{}, 0, 0
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(survived)) {
			t.Logf("%4d  %s", survived[name], name)
		}
		t.Logf("seed %d: %d of %d faults were survived with no violation", *seed, total, *faultCount)
		if skipped > 0 {
			t.Errorf("%d faults were skipped; -v shows why", skipped)
		}
	})
	for _, each := range planTurns(*faultCount, *seed) {
		t.Run(fmt.Sprintf("%s/round-%02d/%s", each.kind, each.round, each.setup.name), func(t *testing.T) {
			// This runs after the checks that the servers' own cleanups make.
			t.Cleanup(func() {
				mu.Lock()
				defer mu.Unlock()
				if t.Skipped() {
					skipped += len(each.faults)
				}
				if t.Failed() || t.Skipped() {
					return
				}
				total += len(each.faults)
				for _, f := range each.faults {
					survived[string(each.kind)+"/"+f.name]++
				}
			})
			survive(t, each.kind, each.setup, *seed+uint64(each.round), each.faults...)
		})
	}
}

func TestTheLongRunHasEveryFaultAndSetup(t *testing.T) {
	t.Parallel()
	const count = 1000
	planned, pairs := 0, map[string]bool{}
	for _, each := range planTurns(count, *seed) {
		planned += len(each.faults)
		for _, f := range each.faults {
			pairs[fmt.Sprint(each.kind, f.name, each.setup)] = true
		}
	}
	want := 0
	for _, kind := range storeKinds() {
		want += len(faultsOf(kind)) * len(setups())
	}
	if planned != count || len(pairs) != want {
		t.Errorf("%d faults are planned, in %d pairs with a setup; want %d in %d", planned, len(pairs), count, want)
	}
}
