package memory

import (
	"context"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/storage/store"
)

// fieldIndex is one of store.FieldIndexes.
type fieldIndex struct {
	state   string
	entries *btree.BTreeG[store.Entry]
}

// IndexStates implements store.FieldIndexes.
func (s *Store) IndexStates(context.Context) (map[string]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	states := map[string]string{}
	for name, index := range s.fieldIndexes {
		states[name] = index.state
	}
	return states, nil
}

// RangeEntries implements store.FieldIndexes.
func (s *Store) RangeEntries(_ context.Context, wanted store.EntryRange) (string, []store.Entry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	index := s.fieldIndexes[wanted.Index]
	if index == nil {
		return "", nil, nil
	}
	var entries []store.Entry
	take := func(entry store.Entry) bool {
		if len(entries) == wanted.Limit || entry.Key < wanted.From {
			return false
		}
		if entry.Key < wanted.To {
			entries = append(entries, entry)
		}
		return true
	}
	if wanted.Reverse {
		index.entries.DescendLessOrEqual(store.Entry{Key: wanted.To}, take)
	} else {
		index.entries.AscendRange(store.Entry{Key: wanted.From}, store.Entry{Key: wanted.To}, take)
	}
	return index.state, entries, nil
}

// GetEntries implements store.FieldIndexes.
func (s *Store) GetEntries(_ context.Context, name string, keys []string) (map[string]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	values := map[string]string{}
	index := s.fieldIndexes[name]
	if index == nil {
		return values, nil
	}
	for _, key := range keys {
		if entry, found := index.entries.Get(store.Entry{Key: key}); found {
			values[key] = entry.Value
		}
	}
	return values, nil
}

// EditIndex implements store.FieldIndexes.
func (s *Store) EditIndex(_ context.Context, edit store.IndexEdit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	index := s.fieldIndexes[edit.Index]
	if index == nil {
		const degree = 16
		index = &fieldIndex{entries: btree.NewG(degree, func(a, b store.Entry) bool { return a.Key < b.Key })}
	}
	if index.state != edit.Expect {
		return store.ErrConflict
	}
	if edit.State == "" {
		delete(s.fieldIndexes, edit.Index)
		return nil
	}
	s.fieldIndexes[edit.Index], index.state = index, edit.State
	for _, key := range edit.Delete {
		index.entries.Delete(store.Entry{Key: key})
	}
	for _, entry := range edit.Put {
		index.entries.ReplaceOrInsert(entry)
	}
	return nil
}
