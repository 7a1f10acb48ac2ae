package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
)

// groups holds commits of many random batches, which write the same objects again and again, to
// a memory store that takes each batch in a commit of its own.
func groups(f *fixture) {
	seed := rand.Uint64()
	f.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	alone := &fixture{T: f.T, Store: memory.New()}
	for range 60 {
		var group []store.Batch
		var want []error
		began := f.Heard()
		for range 1 + random.IntN(2)*random.IntN(50) {
			batch := store.Batch{alone.randomChange(random)}
			group, want = append(group, batch), append(want, alone.try(batch)...)
		}
		f.equal("refusals", kindsOf(f.try(group...)), kindsOf(want))
		f.equal("relations", f.relations(), alone.relations())
		for _, terms := range [][]string{nil, {"l1"}, {"l2"}} {
			query := store.Query{Collection: widgets(), Terms: terms, Revision: began + random.Int64N(f.Heard()-began+1), Limit: 100}
			got, wanted := f.values(f.all(query)), alone.values(alone.all(query))
			if terms != nil { // the store may return further objects
				got = slices.DeleteFunc(got, func(value string) bool { return !slices.Contains(wanted, value) })
			}
			f.equal(fmt.Sprintf("the objects of %+v", query), got, wanted)
		}
	}
	if durable, is := f.Store.(store.Durable); is {
		faults, err := durable.Faults(f.Context())
		f.check(err)
		f.equal("faults", faults, []string{})
	}
}

// randomChange returns a change that expects the object's current revision. Its claims or its requirement may refuse it.
func (f *fixture) randomChange(random *rand.Rand) store.Change {
	some := func(choices ...string) []string { return strings.Fields(choices[random.IntN(len(choices))]) }
	change := create(fmt.Sprint("o", random.IntN(24)))
	change.Terms, change.Owners = some("", "l1", "l2", "l1 l2"), some("", "", "owner1", "owner1 owner2")
	change.Claims, change.Terminating = some("", "", "", "x", "y", "x y"), random.IntN(4) == 0
	if random.IntN(3) == 0 {
		change.Requires = []store.Requirement{{Key: key(fmt.Sprint("o", random.IntN(2)))}}
	}
	current, err := f.Get(f.Context(), change.Key, f.Heard())
	f.check(err)
	if current != nil {
		change.Op, change.Expect = []store.Op{store.Updated, store.Updated, store.Deleted}[random.IntN(3)], current.Revision
	}
	return change
}

// kindsOf leaves out what each refusal says besides its kind.
func kindsOf(refusals []error) (kinds []error) {
	for _, refusal := range refusals {
		if kind := errors.Unwrap(refusal); kind != nil {
			refusal = kind
		}
		kinds = append(kinds, refusal)
	}
	return kinds
}

// relations returns what the store finds by the owners, the claims and the mark that randomChange gives.
func (f *fixture) relations() (found []any) {
	for _, filter := range []store.Filter{{Owner: "owner1"}, {Owner: "owner2"}, {Owned: true}, {Terminating: true}} {
		matches, err := f.Search(f.Context(), filter, 0, 100)
		f.check(err)
		found = append(found, matches)
	}
	holders, err := f.Claimants(f.Context(), "x", "y")
	f.check(err)
	return append(found, holders)
}
