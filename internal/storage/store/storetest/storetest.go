// Package storetest is the test suite that every store must pass.
package storetest

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/coracle/coracle/internal/storage/store"
)

// Run tests the stores that open makes, each of which must be empty.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	t.Helper()
	for name, test := range map[string]func(*fixture){
		"conditions": conditions, "batches": batches, "groups": groups, "requirements": requirements, "claims": claims,
		"records": records, "indexes": indexes, "secrets": secrets,
		"watch window": watchWindow, "window size": windowSize, "history window": historyWindow, "history size": historySize, "history pages": historyPages,
		"churn goes first": churnGoesFirst, "scans": scans,
		"lost value": lostValue, "any text": anyText, "large values": largeValues, "narrow follower": narrowFollower,
		"model": withCache(largeCache, model), "model with no cache": withCache(tinyCache, model),
		"two servers": withCache(largeCache, twoServers), "two servers with no cache": withCache(tinyCache, twoServers),
		"server left behind": serverLeftBehind, "transactions": transactions, "emptied collection": emptiedCollection,
		"field indexes": fieldIndexes, "field index model": fieldIndexModel, "chosen paths": chosenPaths,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&fixture{T: t, Store: open(t)})
		})
	}
}

type fixture struct {
	*testing.T
	store.Store
}

func widgets() store.Collection {
	return store.Collection{Resource: "widgets.example.com", Definition: "crd-1"}
}

func key(name string) store.Key { return store.Key{Collection: widgets(), Namespace: "ns", Name: name} }

func create(name string) store.Change {
	return store.Change{
		Key: key(name), Op: store.Created, Attributes: store.Attributes{UID: "uid-" + name},
		Value: store.Template{Before: []byte(name + "@"), After: []byte(".")},
	}
}

func update(name string, expect int64) store.Change {
	change := create(name)
	change.Op, change.Expect = store.Updated, expect
	return change
}

func remove(name string, expect int64) store.Change {
	change := update(name, expect)
	change.Op = store.Deleted
	return change
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateErrors()); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// try commits batches together, and returns why each was refused.
func (f *fixture) try(batches ...store.Batch) []error {
	f.Helper()
	outcomes, err := f.Commit(f.Context(), batches)
	f.check(err)
	errs := make([]error, len(outcomes))
	for i, outcome := range outcomes {
		errs[i] = outcome.Err
	}
	return errs
}

func (f *fixture) refuses(change store.Change, want error) {
	f.Helper()
	f.equal(fmt.Sprintf("operation %d on %s", change.Op, change.Name), f.try(store.Batch{change}), []error{want})
}

func (f *fixture) put(change store.Change) store.Record {
	f.Helper()
	outcomes, err := f.Commit(f.Context(), []store.Batch{{change}})
	f.check(err)
	f.check(outcomes[0].Err)
	return outcomes[0].Records[0]
}

func (f *fixture) position() store.Position {
	f.Helper()
	position, err := f.Position(f.Context())
	f.check(err)
	return position
}

// values takes the results of a read, and returns the values of its records.
func (f *fixture) values(records []store.Record, err error) []string {
	f.Helper()
	f.check(err)
	values := make([]string, len(records))
	for i, record := range records {
		values[i] = string(record.Value)
		if record.Previous != nil {
			values[i] += " was " + string(record.Previous.Value)
		}
	}
	return values
}

func (f *fixture) changesAfter(revision int64) ([]store.Record, error) {
	return f.Changes(f.Context(), store.Span{After: revision, Through: f.position().Revision, Collection: new(widgets())})
}

func (f *fixture) history(name string) []string {
	f.Helper()
	return f.values(f.History(f.Context(), store.HistoryQuery{Resource: widgets().Resource, Namespace: "ns", Name: name, Through: f.Heard(), Limit: 100}))
}

// Current returns the objects of a collection at the store's latest revision.
func Current(ctx context.Context, s store.Store, collection store.Collection) (records []store.Record, err error) {
	position, err := s.Position(ctx)
	query := store.Query{Collection: collection, Revision: position.Revision, Limit: 1000}
	for more := true; more && err == nil; more = query.From != "" {
		var page store.Page
		page, err = s.Range(ctx, query)
		records, query.From = append(records, page.Records...), page.Next
	}
	return records, err
}
