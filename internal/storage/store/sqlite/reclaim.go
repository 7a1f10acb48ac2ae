package sqlite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// SQLite needs free space even to delete, so the store frees space before the disk is full. It gives up, in this
// order, unused pages, the oldest history and the oldest part of the watch window. It never gives up a current object.

// leastWorkingSpace is enough for SQLite's shared-memory file and for a small transaction.
const leastWorkingSpace = 256 << 10

// budget is the state of the store's watch over its disk.
type budget struct {
	// allowance is how many bytes commits may take before the disk is measured again.
	allowance atomic.Int64
	// mu lets one caller at a time free space, and guards warned.
	mu     sync.Mutex
	warned map[string]time.Time
}

// makeRoom tries to leave need bytes free above the margins, and reports whether it did. If not, it takes them out
// of the reserve. It only logs a failure: what keeps space from being freed, such as a damaged page of history, need
// not stop the caller.
func (s *Store) makeRoom(ctx context.Context, need int64) bool {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.budget.allowance.Store(0)
	sp, err := s.measure(ctx)
	if err == nil && sp.free < sp.historyMargin()+need {
		sp, err = s.reclaim(ctx, sp, need)
	}
	if err != nil {
		if ctx.Err() == nil {
			s.warn("cannot free disk space", "error", err)
		}
		return false
	}
	if err := s.fitReserve(sp, leastWorkingSpace+need); err != nil {
		s.warn("cannot reserve disk space", "error", err)
	}
	spare := sp.free - sp.writeMargin() - need
	if spare < 0 {
		s.warn("the disk is full; only deletes, and updates that add nothing, are accepted")
		return false
	}
	// Half allows for other programs on the volume, and for the error of the estimates.
	const mostUnmeasured = 32 << 20
	s.budget.allowance.Store(min(spare/2, mostUnmeasured))
	return true
}

// reclaim frees space in small steps, as each step needs room in the write-ahead log.
func (s *Store) reclaim(ctx context.Context, sp space, need int64) (space, error) {
	if sp.working < leastWorkingSpace {
		if err := s.fitReserve(sp, leastWorkingSpace); err != nil {
			return sp, err
		}
	}
	// It frees more than it must, so that the next commits need not do so again.
	extra := sp.historyMargin() / 2
	windowGoal := int64(-unlimited)
	for {
		blocked, err := s.writer.checkpoint(ctx)
		// A checkpoint that lacks space may succeed once the database has shrunk.
		if err != nil && !errors.Is(s.explain(err), store.ErrDiskFull) {
			return sp, err
		}
		if sp, err = s.measure(ctx); err != nil {
			return sp, err
		}
		lacking := sp.historyMargin() + need + extra - sp.free
		// While a reader holds on to the write-ahead log, every step would only add to it.
		if lacking <= 0 || blocked {
			return sp, nil
		}
		freed, err := s.returnPages(ctx, sp)
		if err == nil && !freed {
			freed, err = s.dropOldest(ctx, sp, s.position.Load().Compacted, lacking)
		}
		if err == nil && !freed && sp.free < max(sp.writeMargin()+need, windowGoal) {
			windowGoal = sp.writeMargin() + need + extra
			freed, err = s.dropOldest(ctx, sp, s.Heard(), windowGoal-sp.free)
		}
		if err != nil || !freed {
			return sp, err
		}
	}
}

// returnPages gives some unused pages back to the file system, and reports whether there were any.
func (s *Store) returnPages(ctx context.Context, sp space) (returned bool, err error) {
	if sp.freePages == 0 {
		return false, nil
	}
	// To move a page also rewrites its parent, the pointer maps of both places and the list of free pages.
	const writtenPerPage = 5
	// Each size is a prepared statement, so there are only a few.
	pages := int64(vacuumStep)
	for pages > 1 && pages*writtenPerPage*sp.pageSize > sp.working {
		pages /= 2
	}
	err = s.writer.transact(ctx, func(tx *transaction) { returned = tx.vacuum(pages) }, nil)
	return returned, err
}

// dropOldest drops some of the oldest values that were replaced up to a revision, and reports whether there were any.
func (s *Store) dropOldest(ctx context.Context, sp space, through, wanted int64) (bool, error) {
	// A record is in three tables and three indexes, each of which may have to be rebalanced.
	const writtenPerRecord, mostRecords = 24, 256
	limit := min(max(sp.working/(writtenPerRecord*sp.pageSize), 1), mostRecords)
	oldest, err := replacedRecords{s}.Replacements(ctx, 0, through, int(limit))
	if err != nil || len(oldest) == 0 {
		return false, err
	}
	count := 0
	for ; count < len(oldest) && wanted > 0; count++ {
		wanted -= oldest[count].Size
	}
	last := oldest[count-1]
	message := "the disk is nearly full; giving up the oldest history"
	if last.Successor > s.position.Load().Compacted {
		message = "the disk is nearly full; giving up all history, and shortening the watch window"
		if err := s.startWindowAt(ctx, last.Successor); err != nil {
			return false, err
		}
	}
	if err := (replacedRecords{s}).Drop(ctx, oldest[:count], last.Time); err != nil {
		return false, err
	}
	s.warn(message, "through", last.Time)
	return true, nil
}

// warn logs each message at most once a minute. The caller holds budget.mu.
func (s *Store) warn(message string, args ...any) {
	if time.Since(s.budget.warned[message]) < time.Minute {
		return
	}
	if s.budget.warned == nil {
		s.budget.warned = map[string]time.Time{}
	}
	s.budget.warned[message] = time.Now()
	s.log.Warn(message, append([]any{"file", s.path}, args...)...)
}

// spaceFor estimates the disk space that a commit takes: its pages go to the write-ahead log, and then to the database.
func spaceFor(batches []store.Batch) int64 {
	// Each term is on a page of its own, at worst.
	const perCommit, perChange, perTerm = 32 << 10, 2 << 10, 2 << 10
	size := int64(perCommit)
	for _, batch := range batches {
		for i := range batch {
			size += perChange + batch[i].Value.Size() + perTerm*int64(len(batch[i].Terms))
		}
	}
	return 2 * size
}

// commitMeasured is Commit for batches that the allowance does not cover.
// If they do not fit together, it commits them in parts, and frees space in between.
func (s *Store) commitMeasured(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	need := spaceFor(batches)
	if len(batches) > 1 {
		sp, err := s.measure(ctx)
		if err != nil {
			return nil, s.explain(err)
		}
		if min(sp.working, sp.free-sp.writeMargin()) < need {
			half := len(batches) / 2
			first := s.commitPart(ctx, batches[:half])
			return append(first, s.commitPart(ctx, batches[half:])...), nil
		}
	}
	if s.makeRoom(ctx, need) {
		return s.commit(ctx, batches)
	}
	// Some of the reserve has been lent to this commit, and is taken back at once.
	defer s.makeRoom(ctx, 0)
	if err := s.refuseGrowth(ctx, batches); err != nil {
		return nil, s.explain(err)
	}
	return s.commit(ctx, batches)
}

func (s *Store) commitPart(ctx context.Context, batches []store.Batch) []store.Outcome {
	outcomes, err := s.commitMeasured(ctx, batches)
	if err != nil {
		outcomes = make([]store.Outcome, len(batches))
		for i := range outcomes {
			outcomes[i].Err = err
		}
	}
	return outcomes
}

// refuseGrowth returns store.ErrDiskFull if the batches do not fit above the margin, and would add to the current objects.
func (s *Store) refuseGrowth(ctx context.Context, batches []store.Batch) error {
	sp, err := s.measure(ctx)
	if err != nil || sp.free >= sp.writeMargin()+spaceFor(batches) {
		return err
	}
	// A deletion adds a timestamp, finalizers and conditions to its object.
	const growthOfDeletion = 4 << 10
	grows := false
	err = s.writer.transact(ctx, func(tx *transaction) {
		state := s.newCommit(tx, batches)
		for _, batch := range batches {
			for i := range batch {
				change := &batch[i]
				head, _ := state.Head(change.Key) // the transaction keeps the error
				growth := change.Value.Size() - int64(head.Size)
				switch {
				case change.Op == store.Created:
					grows = true
				case change.Op == store.Deleted, head.Revision != change.Expect:
				case growth > growthOfDeletion, growth > 0 && !change.Terminating:
					grows = true
				}
			}
		}
	}, nil)
	if err == nil && grows {
		return fmt.Errorf("%w; delete some objects, or free some space, and try again", store.ErrDiskFull)
	}
	return err
}
