package memory

import (
	"context"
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
	err := store.Trim(ctx, shelf{s}, before, s.position.Compacted, retention)
	s.log = slices.DeleteFunc(s.log, func(e *entry) bool { return e.dropped })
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

// shelf shows the store to store.Trim, while the compaction holds the lock.
type shelf struct{ s *Store }

func (sh shelf) Reach(context.Context) (store.Reach, error) { return sh.s.reach, nil }

func (sh shelf) Replacements(_ context.Context, after, through int64, limit int) (found []store.Replacement, err error) {
	for _, e := range sh.s.log[sh.s.indexAfter(after):sh.s.indexAfter(through)] {
		if len(found) == limit {
			break
		}
		if e.replaces != nil {
			found = append(found, e.replacement())
		}
	}
	return found, nil
}

func (sh shelf) Drop(_ context.Context, replacements []store.Replacement, forgotten time.Time) error {
	s := sh.s
	touched := map[store.Key]bool{}
	for _, r := range replacements {
		e := s.log[s.indexAfter(r.Successor-1)]
		e.replaces.dropped, e.replaces, e.dropped = true, nil, e.dropped || r.Deleted
		s.reach.Bytes -= r.Size
		touched[nameOf(e.Key)] = true
	}
	for name := range touched {
		if s.named[name] = slices.DeleteFunc(s.named[name], func(e *entry) bool { return e.dropped }); len(s.named[name]) == 0 {
			delete(s.named, name)
		}
	}
	if forgotten.After(s.reach.Forgotten) {
		s.reach.Forgotten = forgotten
	}
	return nil
}
