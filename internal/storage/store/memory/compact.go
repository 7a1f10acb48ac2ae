package memory

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// Compact implements store.Store.
func (s *Store) Compact(ctx context.Context, retention store.Retention) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.position.Compacted
	s.position.Compacted = s.windowStart(retention)
	err := store.Trim(ctx, replacedRecords{s}, before, s.position.Compacted, retention)
	s.log = slices.DeleteFunc(s.log, func(e *entry) bool { return e.dropped })
	maps.DeleteFunc(s.abandoned, func(uid, _ string) bool { return len(s.owned[uid]) == 0 })
	return err
}

// windowStart returns the last revision before the watch window.
func (s *Store) windowStart(retention store.Retention) int64 {
	var replaced int64
	for _, e := range slices.Backward(s.log[s.indexAfter(s.position.Compacted):]) {
		if e.replaces != nil {
			replaced += e.replacement().Size
		}
		if e.Time.Before(retention.WatchSince) || (retention.WatchBytes > 0 && replaced > retention.WatchBytes) {
			return e.Revision
		}
	}
	return s.position.Compacted
}

func (e *entry) replacement() store.Replacement {
	write := store.Write{Record: e.Record, Replaces: store.Head{Revision: e.replaces.Revision, Size: len(e.replaces.Value)}}
	return write.Replacement()
}

// replacedRecords shows the store to store.Trim, while the compaction holds the lock.
type replacedRecords struct{ s *Store }

func (r replacedRecords) Reach(context.Context) (store.Reach, error) { return r.s.reach, nil }

func (r replacedRecords) Replacements(_ context.Context, after, through int64, limit int) (found []store.Replacement, err error) {
	for _, e := range r.s.log[r.s.indexAfter(after):r.s.indexAfter(through)] {
		if len(found) == limit {
			break
		}
		if e.replaces != nil {
			found = append(found, e.replacement())
		}
	}
	return found, nil
}

func (r replacedRecords) LeadingTo(_ context.Context, revision int64, limit int) ([]store.Record, error) {
	key := r.s.log[r.s.indexAfter(revision-1)].Key
	query := store.HistoryQuery{Resource: key.Resource, Namespace: key.Namespace, Name: key.Name, Through: revision, Limit: limit}
	return r.s.history(query), nil
}

func (r replacedRecords) Drop(_ context.Context, replacements []store.Replacement, forgotten time.Time) error {
	s := r.s
	touched := map[store.Key]bool{}
	for _, each := range replacements {
		e := s.log[s.indexAfter(each.Successor-1)]
		// If churn goes from the middle of an object's history, what came before it is now replaced by what came after.
		gone := e.replaces
		e.replaces, e.dropped = gone.replaces, e.dropped || each.Deleted
		gone.replaces, gone.dropped = nil, true
		s.reach.Bytes -= each.Size
		touched[e.Key] = true
		c := s.collections[e.Collection]
		c.floor = max(c.floor, each.Successor)
	}
	for key := range touched {
		s.prune(key)
		name := nameOf(key)
		s.named[name] = slices.DeleteFunc(s.named[name], func(e *entry) bool { return e.dropped })
		if len(s.named[name]) == 0 {
			delete(s.named, name)
		}
	}
	if forgotten.After(s.reach.Forgotten) {
		s.reach.Forgotten = forgotten
	}
	return nil
}
