package fieldindex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// Checked is what Check needs of a store.
type Checked interface {
	store.FieldIndexes
	Position(ctx context.Context) (store.Position, error)
	Count(ctx context.Context, query store.Query) (store.Tally, error)
}

// Fault is the damage to one index. To drop the index mends it, as it is then built again.
type Fault struct{ Index, Problem string }

func (f Fault) String() string {
	spec := parseName(f.Index)
	return fmt.Sprintf("the index on %s of %s %s", spec.Field, spec.Collection.Resource, f.Problem)
}

// Check verifies the checksum of every entry, and that each index lists as many objects as its collection has.
// Servers may go on updating the indexes.
func Check(ctx context.Context, s Checked) (faults []Fault, err error) {
	states, err := s.IndexStates(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		problem, err := checkIndex(ctx, s, name, parseState(states[name]))
		if errors.Is(err, errMalformed) {
			problem, err = "has a damaged entry", nil
		}
		if err != nil {
			return nil, err
		}
		if problem != "" {
			faults = append(faults, Fault{Index: name, Problem: problem})
		}
	}
	return faults, nil
}

func checkIndex(ctx context.Context, s Checked, name string, first state) (problem string, err error) {
	listed := census{revision: first.Through}
	// whole stays set for as long as the index has all the entries of that revision.
	whole := first.Phase == ready
	for wanted, more := (store.EntryRange{Index: name, From: "\x00", To: "\xff", Limit: largestRead}), true; more; {
		stored, entries, err := s.RangeEntries(ctx, wanted)
		if err != nil {
			return "", err
		}
		current := parseState(stored)
		whole = whole && current.Phase == ready && current.Floor <= listed.revision
		for _, entry := range entries {
			if err := listed.add(entry); err != nil {
				return "", err
			}
			wanted.From = entry.Key + "\x00"
		}
		more = len(entries) == wanted.Limit
	}
	if !whole {
		return "", nil
	}
	return listed.compare(ctx, s, parseName(name).Collection)
}

// census counts the objects that an index lists at a revision.
type census struct {
	revision int64
	// overall counts the entries in the empty scope, and namespaced those of them whose objects have a namespace.
	// scoped counts the entries in the scopes of namespaces.
	overall, namespaced, scoped int64
}

func (c *census) add(entry store.Entry) error {
	rest, isListing := strings.CutPrefix(entry.Key, orderedPrefix)
	if !isListing {
		_, err := parseVersion(entry)
		return err
	}
	namespace, _, _ := strings.Cut(rest, "\x00")
	listed, err := parseListing(entry, scopePrefix(namespace))
	switch {
	case err != nil || !listed.holdsAt(c.revision):
	case namespace != "":
		c.scoped++
	case strings.Contains(listed.path, "/"):
		c.overall++
		c.namespaced++
	default:
		c.overall++
	}
	return err
}

func (c *census) compare(ctx context.Context, s Checked, collection store.Collection) (problem string, err error) {
	// A server may have taken the index past the last revision that this store has heard of.
	if _, err := s.Position(ctx); err != nil {
		return "", err
	}
	tally, err := s.Count(ctx, store.Query{Collection: collection, Revision: c.revision})
	switch {
	case errors.Is(err, store.ErrCompacted):
		return "", nil // the index cannot catch up with the log, so no query uses it, and it will be built again
	case err != nil:
		return "", err
	case c.overall != tally.Objects || c.scoped != c.namespaced:
		return "does not match the objects", nil
	}
	return "", nil
}
