package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"
)

// ErrNotEmpty refuses an import into a store that has been used.
var ErrNotEmpty = errors.New("the store is not empty")

// Durable is a store whose whole content can be moved to another.
type Durable interface {
	Store
	Sealable
	// Export calls use with one state of the store, while writers go on.
	Export(ctx context.Context, use func(Content) error) error
	// Import fills an empty store, whole or not at all.
	Import(ctx context.Context, content Content) error
	// Faults describes the damage that lies outside the records' values. Export may miss records while there is any.
	Faults(ctx context.Context) ([]string, error)
	// Inspect visits the retained records in order, also those that a fault hides. It may leave out what lies beside them.
	Inspect(ctx context.Context, visit func(*Row) error) error
	// Erase takes the value out of a record that Inspect has visited, for good.
	Erase(ctx context.Context, record *Record) error
}

// Content is all that a store holds.
type Content struct {
	// Format is that of the store which exported it. Upgrade fills in what an earlier one lacks.
	Format   int
	Position Position
	// Floors has the floors of collections, and Floor that of any other. See Index.
	Floors map[Collection]int64
	Floor  int64
	// Abandoned has the deleted owners that Relations.Abandoned finds. An import adds those that the rows show.
	Abandoned []Removal
	Reach     Reach
	Secrets   map[string][]byte
	// Rows yields the retained records in order. It can be read once, and stops at an error.
	Rows iter.Seq2[Row, error]
}

// Row is a record with all that a store keeps beside it.
type Row struct {
	Record
	// Remains are the bytes of a damaged value, if they could be read.
	Remains []byte
	// Replaces is zero unless the record that this one replaced is retained.
	Replaces Replacement
	// Current is set if the record is its object's present state. Only then do the fields below count.
	Current               bool
	Owners, Claims, Terms []string
	Expires               time.Time
}

// Adopt gives a row that has only its place in the store the record that was read there.
// A current object keeps the key by which commits know it, and a record with another is damaged.
func (r *Row) Adopt(read Row) {
	listed := r.Record
	r.Record, r.Remains = read.Record, read.Remains
	if !r.Current || (r.Key == listed.Key && r.UID == listed.UID) {
		return
	}
	r.Key, r.UID = listed.Key, listed.UID
	if remains := r.Withhold(Mismatched); remains != nil {
		r.Remains = remains
	}
}

// MissingRecord describes the fault of a current object for which the log has no record.
func MissingRecord(key Key) string {
	return fmt.Sprintf("the log has no record that matches %s %q in the namespace %q", key.Resource, key.Name, key.Namespace)
}

// Row returns what a store keeps of a write.
func (w *Write) Row() Row {
	return Row{
		Record: w.Record, Replaces: w.Replacement(), Current: w.Record.Op != Deleted,
		Owners: w.Change.Owners, Claims: w.Change.Claims, Terms: w.Change.Terms, Expires: w.Change.Expires,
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
