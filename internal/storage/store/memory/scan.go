package memory

import (
	"context"
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

// Scan implements store.Store.
func (s *Store) Scan(_ context.Context, stretch store.Stretch) ([]store.Header, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	entries := s.log[s.indexAfter(stretch.After):s.indexAfter(max(stretch.After, stretch.Through))]
	inOrder := slices.All(entries)
	if stretch.Backward {
		inOrder = slices.Backward(entries)
	}
	var headers []store.Header
	size := 0
	for _, e := range inOrder {
		if len(headers) == stretch.Limit || size >= store.ReadBytes {
			break
		}
		header := store.Header{Record: e.Record}
		header.Value = nil
		if e.replaces != nil {
			header.Replaces = e.replaces.Revision
		}
		headers = append(headers, header)
		size += header.Size()
	}
	return headers, nil
}

// Records implements store.Store.
func (s *Store) Records(_ context.Context, revisions []int64) ([]store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var records []store.Record
	size := 0
	for _, revision := range revisions {
		if size >= store.ReadBytes {
			break
		}
		if i := s.indexAfter(revision - 1); i < len(s.log) && s.log[i].Revision == revision {
			records = append(records, s.log[i].Record)
			size += len(s.log[i].Value)
		}
	}
	return records, nil
}
