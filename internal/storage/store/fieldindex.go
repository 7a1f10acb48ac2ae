package store

import "context"

// FieldIndexes keeps the indexes of declared fields. To a store, each is a named, ordered map of bytes with a state.
// Package fieldindex gives both their meaning. They are derived from the log, so an export leaves them out.
type FieldIndexes interface {
	// IndexStates returns the state of every index, by name.
	IndexStates(ctx context.Context) (map[string]string, error)
	// RangeEntries returns the first entries of a range, with the state that the index had when they were read.
	// The state is empty if there is no such index.
	RangeEntries(ctx context.Context, wanted EntryRange) (state string, entries []Entry, err error)
	// GetEntries returns the values of those of the keys that an index has.
	GetEntries(ctx context.Context, index string, keys []string) (map[string]string, error)
	// EditIndex makes an edit whole or not at all. It fails with ErrConflict if the index has another state, and with
	// ErrSealedIndex if it would create one for an encrypted resource. A name starts with its resource and a space.
	EditIndex(ctx context.Context, edit IndexEdit) error
}

// Entry is one element of an index. Its key is not empty, and has at most 2,048 bytes, as has the name of an index.
type Entry struct{ Key, Value string }

// EntryRange selects the entries with From <= Key < To, in byte order or its reverse.
type EntryRange struct {
	Index, From, To string
	Reverse         bool
	// Limit is the most entries to return. With 0, only the state is read.
	Limit int
}

// IndexEdit is a conditional change to an index.
type IndexEdit struct {
	Index string
	// Expect is the state to replace. If it is empty, the edit creates the index, with no entries.
	Expect string
	// State is the new state. If it is empty, the edit removes the index, with the entries that it still has.
	State string
	// Put and Delete name each key at most once between them.
	Put    []Entry
	Delete []string
}

// DropIndex removes a part of an index, and reports whether any is left.
// From the first step on, the index has a state that no reader can parse, so none uses it.
func DropIndex(ctx context.Context, s FieldIndexes, name string) (more bool, err error) {
	const entriesPerStep = 4096
	state, entries, err := s.RangeEntries(ctx, EntryRange{Index: name, From: "\x00", To: "\xff", Limit: entriesPerStep})
	if err != nil || state == "" {
		return false, err
	}
	edit := IndexEdit{Index: name, Expect: state}
	if len(entries) < entriesPerStep {
		return false, s.EditIndex(ctx, edit)
	}
	edit.State = "dropping"
	for _, entry := range entries {
		edit.Delete = append(edit.Delete, entry.Key)
	}
	return true, s.EditIndex(ctx, edit)
}
