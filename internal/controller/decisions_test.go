package controller

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

func named(name string) store.Key { return store.Key{Name: name} }

func numbered(numbers ...int) (keys []store.Key) {
	for _, number := range numbers {
		keys = append(keys, named(fmt.Sprint(number)))
	}
	return keys
}

func want(t *testing.T, what string, got, wanted any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		t.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		standings []standing
		action    action
		awaited   bool
	}{
		{nil, keep, false},
		{[]standing{present, unserved}, keep, false},
		{[]standing{absent}, collect, false},
		{[]standing{waiting, absent}, collect, true},
		{[]standing{present, waiting}, disown, true},
		{[]standing{absent, unserved}, disown, false},
	} {
		var owners []owner
		for _, s := range c.standings {
			owners = append(owners, owner{standing: s})
		}
		v := judge(owners)
		want(t, fmt.Sprint(c.standings), []any{v.action, v.awaited}, []any{c.action, c.awaited})
	}
}

func storedIn(namespace, metadata string) *storage.Object {
	return storage.NewObject(store.Record{
		Key: store.Key{Namespace: namespace}, Attributes: store.Attributes{UID: "u"},
		Value: []byte(`{"metadata":{` + metadata + `}}`),
	})
}

func TestPropagation(t *testing.T) {
	want(t, "by default", propagation(storedIn("", ""), false), "Background")
	want(t, "handed down", propagation(storedIn("", ""), true), "Foreground")
	want(t, "asked for", propagation(storedIn("", `"finalizers":["foregroundDeletion"]`), false), "Foreground")
	want(t, "with orphans", propagation(storedIn("", `"finalizers":["orphan"]`), true), "Orphan")
}

func TestWhichDependentsBlock(t *testing.T) {
	const blocking = `"ownerReferences":[{"uid":"other"},{"uid":"u","blockOwnerDeletion":true}]`
	const loose = `"ownerReferences":[{"uid":"other","blockOwnerDeletion":true},{"uid":"u"}]`
	const protected = blocking + `,"annotations":{"coracle.dev/protect":"true"}`
	want(t, "in its namespace", blocks(storedIn("a", blocking), storedIn("a", "")), true)
	want(t, "of a cluster-scoped owner", blocks(storedIn("a", blocking), storedIn("", "")), true)
	want(t, "in another namespace", blocks(storedIn("b", blocking), storedIn("a", "")), false)
	want(t, "blocking another owner", blocks(storedIn("a", loose), storedIn("a", "")), false)
	want(t, "protected", blocks(storedIn("a", protected), storedIn("a", "")), false)
}

// runChecks tries the checks of objects in a random order, and returns the order in which they finish.
func runChecks(t *testing.T, random *rand.Rand, owners map[store.Key][]store.Key) (finished []store.Key) {
	var schedule checkSchedule
	var ready []store.Key
	for i := range len(owners) {
		ready = append(ready, schedule.expect(numbered(i)...)...)
	}
	for attempts := 0; len(ready) > 0; attempts++ {
		if attempts > len(owners)*len(owners) {
			t.Fatal("the checks do not end")
		}
		i := random.IntN(len(ready))
		key := ready[i]
		ready = slices.Delete(ready, i, i+1)
		if schedule.postpone(store.Match{Key: key}, owners[key]) {
			want(t, "to be checked again while postponed", len(schedule.expect(key)), 0)
			want(t, "after a concurrent attempt", len(schedule.finish(key)), 0)
			continue
		}
		finished = append(finished, key)
		for _, released := range schedule.finish(key) {
			ready = append(ready, released.Key)
		}
	}
	want(t, "checks finished", len(finished), len(owners))
	want(t, "checks due", len(schedule.due)+schedule.held, 0)
	return finished
}

func TestOwnersAreCheckedBeforeTheirDependents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		owners := map[store.Key][]store.Key{}
		for i := range 20 {
			owners[numbered(i)[0]] = numbered(random.Perm(i)[:random.IntN(i+1)]...)
		}
		finished := runChecks(t, random, owners)
		for position, key := range finished {
			for _, owner := range owners[key] {
				if !slices.Contains(finished[:position], owner) {
					t.Fatalf("%s was checked before its owner %s", key.Name, owner.Name)
				}
			}
		}
	}
}

func TestChecksOfObjectsThatOwnEachOtherEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		owners := map[store.Key][]store.Key{}
		for i := range 20 {
			owners[numbered(i)[0]] = numbered(random.Perm(20)[:random.IntN(21)]...)
		}
		runChecks(t, random, owners)
	}
}

func TestForegroundOwnersWaitUnlessThatIsADeadlock(t *testing.T) {
	var graph foregroundWaits
	id := func(name string) identity { return identity{key: named(name), uid: name} }
	wait := func(owner, blocker string) string {
		waits, released := graph.wait(id(owner), id(blocker), []store.Key{named(blocker)})
		outcome := fmt.Sprint(waits)
		for _, key := range released {
			outcome += " " + key.Name
		}
		return outcome
	}
	want(t, "outside the cycle", wait("root", "a"), "true")
	want(t, "a for b", wait("a", "b"), "true")
	want(t, "b for c", wait("b", "c"), "true")
	want(t, "c for a", wait("c", "a"), "false a b")
	want(t, "a's place", graph.resume(id("a")), []store.Key{named("b")})
	want(t, "a for b again", wait("a", "b"), "false")
	want(t, "a for another", wait("a", "held"), "true")
	want(t, "for itself", wait("self", "self"), "false")

	successor := identity{key: named("root"), uid: "successor"}
	waits, _ := graph.wait(id("held"), successor, nil)
	want(t, "for the successor of an owner that waits for it", waits, true)
	want(t, "the successor's place", len(graph.resume(successor)), 0)
}
