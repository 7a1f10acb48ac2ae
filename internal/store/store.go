// Package store is the contract of the durable log: one ordered sequence of
// changes, in which revision order is commit order and no revision is skipped
// or used twice. Package storetest holds every implementation to it.
package store

import (
	"context"
	"errors"
	"time"
)

// Errors that refuse one batch of a commit, or one read.
var (
	// ErrExists means that a create found its key taken.
	ErrExists = errors.New("the object exists")
	// ErrConflict means that the object is not at the expected revision.
	ErrConflict = errors.New("the object has changed")
	// ErrRequirement means that an object which the change requires is gone or going.
	ErrRequirement = errors.New("a required object is missing or being deleted")
	// ErrClaimed means that another object holds a value which the change claims.
	ErrClaimed = errors.New("a unique value is already claimed")
	// ErrCompacted means that the revision lies before the watch window.
	ErrCompacted = errors.New("the revision has been compacted")
)

// Store is a durable log. It is safe for concurrent use, also by several servers.
// Returned values are shared, and must not be modified.
type Store interface {
	// Commit applies the batches in order, in one transaction, and returns once
	// they are durable. Each batch succeeds or is refused whole, as its Outcome says.
	Commit(ctx context.Context, batches []Batch) ([]Outcome, error)
	// Position tells how far the log reaches, in both directions.
	Position(ctx context.Context) (Position, error)
	// Changed returns a channel that is closed after the next commit of any writer.
	Changed() <-chan struct{}
	// Changes returns records in revision order, or ErrCompacted.
	Changes(ctx context.Context, span Span) ([]Record, error)
	// Load returns the objects of a collection, and the revision at which it saw them.
	Load(ctx context.Context, collection Collection) ([]Record, int64, error)
	// Collections returns the collections that hold an object.
	Collections(ctx context.Context) ([]Collection, error)
	// Find returns the keys of the objects that match.
	Find(ctx context.Context, filter Filter) ([]Key, error)
	// Claimants returns the objects that hold any of the claims, all as of one revision.
	Claimants(ctx context.Context, claims ...string) (map[string]Key, error)
	// History returns the retained records of a name, oldest first, under any definition.
	History(ctx context.Context, resource, namespace, name string) ([]Record, error)
	// Caused returns the retained records that have the given cause, oldest first.
	Caused(ctx context.Context, cause string) ([]Record, error)
	// Compact drops the records that neither window needs.
	Compact(ctx context.Context, retention Retention) error
	// Secret returns the value kept under name. If there is none, it keeps the
	// one that generate makes. All callers get the same value.
	Secret(ctx context.Context, name string, generate func() ([]byte, error)) ([]byte, error)
	// Close releases the store.
	Close() error
}

// Position is the extent of the log.
type Position struct {
	// Revision is that of the latest change.
	Revision int64
	// Compacted is the oldest revision that Changes can start after.
	Compacted int64
}

// Span selects the records with After < Revision <= Through.
type Span struct {
	After, Through int64
	// Collection, if set, narrows the span to one collection and fills in Record.Previous.
	Collection *Collection
	// Limit, if positive, is the most records to return.
	Limit int
}

// Filter selects current objects. Exactly one field is set.
type Filter struct {
	// Owner is a UID among the object's owners.
	Owner string
	// Owned selects every object that has an owner.
	Owned bool
	// Namespace holds the object.
	Namespace string
	// Terminating selects the objects whose deletion has begun.
	Terminating bool
	// ExpiredAt is a time at or after the object's expiry.
	ExpiredAt time.Time
}

// Retention describes the two windows that compaction honours.
type Retention struct {
	// WatchSince is the start of the watch window: later changes can be replayed.
	WatchSince time.Time
	// WatchBytes, if positive, shortens the watch window until the replaced
	// values in it are no larger than this.
	WatchBytes int64
	// HistorySince, if set, tells for each resource from when on replaced values
	// are kept even outside the watch window. The zero time keeps none.
	HistorySince func(resource string) time.Time
}

// KeepsHistory reports whether a value that was replaced at the given time is still history.
func (r Retention) KeepsHistory(resource string, replaced time.Time) bool {
	if r.HistorySince == nil {
		return false
	}
	since := r.HistorySince(resource)
	return !since.IsZero() && !replaced.Before(since)
}
