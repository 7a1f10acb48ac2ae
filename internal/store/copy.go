package store

import (
	"context"
	"errors"
	"iter"
	"time"
)

// ErrNotEmpty refuses an import into a store that has been used.
var ErrNotEmpty = errors.New("the store is not empty")

// Durable is a store whose whole content can be moved to another.
type Durable interface {
	Store
	// Export calls use with one state of the store, while writers go on.
	Export(ctx context.Context, use func(Content) error) error
	// Import fills an empty store, whole or not at all.
	Import(ctx context.Context, content Content) error
}

// Content is all that a store holds.
type Content struct {
	Position Position
	Reach    Reach
	Secrets  map[string][]byte
	// Rows yields the retained records in order. It can be read once, and stops at an error.
	Rows iter.Seq2[Row, error]
}

// Row is a record with all that a store keeps beside it.
type Row struct {
	Record
	// Replaces is zero unless the record that this one replaced is retained.
	Replaces Replacement
	// Current is set if the record is its object's present state. Only then do the fields below count.
	Current        bool
	Owners, Claims []string
	Expires        time.Time
}

// Row returns what a store keeps of a write.
func (w *Write) Row() Row {
	return Row{
		Record: w.Record, Replaces: w.Replacement(), Current: w.Record.Op != Deleted,
		Owners: w.Change.Owners, Claims: w.Change.Claims, Expires: w.Change.Expires,
	}
}

// Replacement returns the zero value for a create.
func (w *Write) Replacement() Replacement {
	if w.Replaces.Revision == 0 {
		return Replacement{}
	}
	r := Replacement{
		Successor: w.Record.Revision, Revision: w.Replaces.Revision, Resource: w.Record.Resource, Time: w.Record.Time,
		Size: int64(w.Replaces.Size), Deleted: w.Record.Op == Deleted,
	}
	if r.Deleted {
		r.Size += int64(len(w.Record.Value))
	}
	return r
}
