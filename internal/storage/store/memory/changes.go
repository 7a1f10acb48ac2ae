package memory

import (
	"context"
	"sort"

	"github.com/coracle/coracle/internal/storage/store"
)

// Changes implements store.Store.
func (s *Store) Changes(_ context.Context, span store.Span) ([]store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if span.Collection != nil {
		if _, err := s.readable(*span.Collection, span.After); err != nil {
			return nil, err
		}
	} else if span.After < s.position.Compacted {
		return nil, store.ErrCompacted
	}
	var records []store.Record
	size := 0
	for _, e := range s.log[s.indexAfter(span.After):] {
		if e.Revision > span.Through || size >= store.ReadBytes || (span.Limit > 0 && len(records) == span.Limit) {
			break
		}
		record := e.Record
		if span.Collection != nil {
			if e.Collection != *span.Collection {
				continue
			}
			if e.replaces != nil {
				record.Previous = new(e.replaces.Record)
				size += len(e.replaces.Value)
			}
		}
		records = append(records, record)
		size += len(record.Value)
	}
	return records, nil
}

func (s *Store) indexAfter(revision int64) int {
	return sort.Search(len(s.log), func(i int) bool { return s.log[i].Revision > revision })
}

// History implements store.Store.
func (s *Store) History(_ context.Context, query store.HistoryQuery) ([]store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.history(query), nil
}

func (s *Store) history(query store.HistoryQuery) []store.Record {
	entries := s.named[store.Key{Collection: store.Collection{Resource: query.Resource}, Namespace: query.Namespace, Name: query.Name}]
	end := sort.Search(len(entries), func(i int) bool { return entries[i].Revision > query.Through })
	start := end
	for size := 0; start > 0 && end-start < query.Limit && size < store.ReadBytes; size += len(entries[start].Value) {
		start--
	}
	var records []store.Record
	for _, e := range entries[start:end] {
		records = append(records, e.Record)
	}
	return records
}

// Caused implements store.Store.
func (s *Store) Caused(_ context.Context, cause string, after int64, limit int) ([]store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var records []store.Record
	size := 0
	for _, e := range s.log[s.indexAfter(after):] {
		if cause == "" || size >= store.ReadBytes || len(records) == limit {
			break
		}
		if e.Cause == cause {
			size += len(e.Value)
			records = append(records, e.Record)
		}
	}
	return records, nil
}
