package memory

import (
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/coracle/coracle/internal/store"
)

// Position implements store.Store.
func (s *Store) Position(context.Context) (store.Position, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.position, nil
}

// Heard implements store.Store.
func (s *Store) Heard() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.position.Revision
}

// Changed implements store.Store.
func (s *Store) Changed() <-chan struct{} { return s.changed.Next() }

// Changes implements store.Store.
func (s *Store) Changes(_ context.Context, span store.Span) ([]store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if span.After < s.position.Compacted {
		return nil, store.ErrCompacted
	}
	var records []store.Record
	for _, e := range s.log[s.indexAfter(span.After):] {
		if e.Revision > span.Through || (span.Limit > 0 && len(records) == span.Limit) {
			break
		}
		record := e.Record
		if span.Collection != nil {
			if e.Collection != *span.Collection {
				continue
			}
			if e.replaces != nil {
				record.Previous = new(e.replaces.Record)
			}
		}
		records = append(records, record)
	}
	return records, nil
}

func (s *Store) indexAfter(revision int64) int {
	return sort.Search(len(s.log), func(i int) bool { return s.log[i].Revision > revision })
}

// Load implements store.Store.
func (s *Store) Load(_ context.Context, collection store.Collection) ([]store.Record, int64, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	records := make([]store.Record, 0, len(s.objects[collection]))
	for _, o := range s.objects[collection] {
		records = append(records, o.Record)
	}
	return records, s.position.Revision, nil
}

// Collections implements store.Store.
func (s *Store) Collections(context.Context) ([]store.Collection, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.objects)), nil
}

// Find implements store.Store.
func (s *Store) Find(_ context.Context, filter store.Filter) ([]store.Key, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if filter.Owner != "" {
		return slices.Collect(maps.Keys(s.owned[filter.Owner])), nil
	}
	var keys []store.Key
	for _, collection := range s.objects {
		for key, o := range collection {
			if o.matches(filter) {
				keys = append(keys, key)
			}
		}
	}
	return keys, nil
}

func (o *object) matches(filter store.Filter) bool {
	switch {
	case filter.Owned:
		return len(o.owners) > 0
	case filter.Namespace != "":
		return o.Namespace == filter.Namespace
	case filter.Terminating:
		return o.Terminating
	default:
		return !o.expires.IsZero() && !o.expires.After(filter.ExpiredAt)
	}
}

// Owners implements store.Store.
func (s *Store) Owners(_ context.Context, uids []string) ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(uids), func(uid string) bool { return len(s.owned[uid]) == 0 }), nil
}

// Claimants implements store.Store.
func (s *Store) Claimants(_ context.Context, claims ...string) (map[string]store.Key, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	holders := map[string]store.Key{}
	for _, claim := range claims {
		if key, held := s.claims[claim]; held {
			holders[claim] = key
		}
	}
	return holders, nil
}

// History implements store.Store.
func (s *Store) History(_ context.Context, query store.HistoryQuery) ([]store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	entries := s.named[store.Key{Collection: store.Collection{Resource: query.Resource}, Namespace: query.Namespace, Name: query.Name}]
	end := sort.Search(len(entries), func(i int) bool { return entries[i].Revision > query.Through })
	var records []store.Record
	for _, e := range entries[max(0, end-query.Limit):end] {
		records = append(records, e.Record)
	}
	return records, nil
}

// Caused implements store.Store.
func (s *Store) Caused(_ context.Context, cause string, after int64, limit int) ([]store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var records []store.Record
	for _, e := range s.log[s.indexAfter(after):] {
		if cause == "" || len(records) == limit {
			break
		}
		if e.Cause == cause {
			records = append(records, e.Record)
		}
	}
	return records, nil
}

// Reach implements store.Store.
func (s *Store) Reach(context.Context) (store.Reach, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.reach, nil
}
