// Package store is the contract of the durable log: one ordered sequence of
// changes, in which revision order is commit order and no revision is skipped
// or used twice. Package storetest holds every implementation to it.
package store

import (
	"context"
	"errors"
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

// Errors of the store as a whole.
var (
	// ErrTooNew refuses a format that this build does not know.
	ErrTooNew = errors.New("the database was written by a newer Coracle")
	// ErrDiskFull refuses a commit for which there is no room.
	ErrDiskFull = errors.New("the disk is full")
	// ErrUnavailable means that nothing was done, and that a later try may work.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrUnknownOutcome means that a commit may or may not have been made.
	ErrUnknownOutcome = errors.New("the write may or may not have been stored")
)

// Store is a durable log with its indexes. It is safe for concurrent use, also by several servers. Each part of
// a server asks for the one interface that it uses. Returned values are shared, and must not be modified.
// Damage to a record fails no read: the record is returned without its value. See Record.Lost.
type Store interface {
	Log
	Index
	Relations
	FieldIndexes
	History
	Compactor
	Keys
	Leader
	// Close releases the store.
	Close() error
}

// Log takes changes, and gives them back in order.
type Log interface {
	// Commit applies the batches in order, in one transaction, and returns once
	// they are durable. Each batch succeeds or is refused whole, as its Outcome says.
	Commit(ctx context.Context, batches []Batch) ([]Outcome, error)
	// Position tells how far the log reaches, in both directions.
	Position(ctx context.Context) (Position, error)
	// Heard returns the latest revision that the store knows of without asking.
	// It is no less than any that Commit or Position has seen.
	Heard() int64
	// Changed returns a channel that is closed when Heard next grows.
	Changed() <-chan struct{}
	// Changes returns records in revision order. It fails with ErrCompacted for a span that starts
	// before Position.Compacted or, if the span is of one collection, before that one's floor. See Index.
	Changes(ctx context.Context, span Span) ([]Record, error)
}

// History reads the retained records by name, by cause and by revision.
type History interface {
	// History returns the latest retained records of a name, under any definition, oldest first.
	History(ctx context.Context, query HistoryQuery) ([]Record, error)
	// Caused returns the first retained records after a revision that have the given cause.
	Caused(ctx context.Context, cause string, after int64, limit int) ([]Record, error)
	// Scan returns the first headers of a stretch, in its direction. Unlike Changes, it passes over what has been dropped.
	Scan(ctx context.Context, stretch Stretch) ([]Header, error)
	// Records returns the first of the records at ascending revisions that are retained, in order.
	Records(ctx context.Context, revisions []int64) ([]Record, error)
	// Reach tells how much of the past the store holds.
	Reach(ctx context.Context) (Reach, error)
	// Floors tells how far back each collection can be read.
	Floors(ctx context.Context) (Floors, error)
}

// Compactor keeps a store bounded.
type Compactor interface {
	// Compact drops the records that neither window needs.
	Compact(ctx context.Context, retention Retention) error
}

// Keys keeps the server's own credentials.
type Keys interface {
	// Secret returns the value kept under name. If there is none, it keeps the
	// one that generate makes. All callers get the same value.
	Secret(ctx context.Context, name string, generate func() ([]byte, error)) ([]byte, error)
}

// Leader elects the one server that does the background work.
type Leader interface {
	// Lead waits until the caller's server is that one. The returned channel is closed when it no longer is.
	Lead(ctx context.Context) (lost <-chan struct{}, err error)
}

// Position is the extent of the log.
type Position struct {
	// Revision is that of the latest change.
	Revision int64
	// Compacted is the oldest revision that Changes can start after.
	Compacted int64
}
