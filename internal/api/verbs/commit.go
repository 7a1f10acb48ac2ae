package verbs

import (
	"context"
	"errors"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Prepare works out a write from a view. It authorizes, admits and validates the write, and commits nothing.
// Each change states what it relies on, so the store refuses it if the view has become outdated.
type Prepare func(ctx context.Context, v view.View) (Prepared, error)

// Prepared is a write that is ready to commit.
type Prepared struct {
	// Changes is empty for a dry run, and for a write that changes nothing.
	Changes store.Batch
	// Result is the answer, or the part of it that does not depend on the commit.
	Result Result
	// answer, if set, makes the JSON of the result from the last record that was committed.
	answer func(ctx context.Context, last store.Record) ([]byte, error)
	// nameTaken, if set, returns the answer to a create whose name is taken, or nil to prepare it again.
	nameTaken func(ctx context.Context, v view.View) error
	// usage is set if a ResourceQuota may have to be charged in the same commit.
	usage *quota.Write
}

// ready returns a write that has its result, and nothing to commit.
func ready(result Result, err error) (Prepared, error) { return Prepared{Result: result}, err }

// Commit prepares a write and commits it. Whenever another write gets in between, it prepares it again from a
// later view. The writers that have lost a race for one key take turns, so that they do not spoil each other's work.
// If views is a Transaction, the write is only staged there.
func (s *Service) Commit(ctx context.Context, views view.Source, key store.Key, prepare Prepare) (Result, error) {
	if transaction, within := views.(*Transaction); within {
		return transaction.stage(ctx, key, prepare)
	}
	result, err := s.attempt(ctx, views, prepare)
	if !lostRace(err) {
		return result, bounds.Shorten(err)
	}
	unlock, lockErr := s.contended.lock(ctx, key)
	if lockErr != nil {
		return Result{}, lockErr
	}
	defer unlock()
	for lostRace(err) {
		if ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		result, err = s.attempt(ctx, views, prepare)
	}
	return result, bounds.Shorten(err)
}

func (s *Service) attempt(ctx context.Context, views view.Source, prepare Prepare) (Result, error) {
	v, err := views.View(ctx)
	if err != nil {
		return Result{}, err
	}
	prepared, err := prepare(ctx, v)
	if err != nil || len(prepared.Changes) == 0 {
		return prepared.Result, err
	}
	records, err := s.commitPrepared(ctx, prepared)
	if errors.Is(err, store.ErrExists) && prepared.nameTaken != nil {
		if refusal := prepared.nameTaken(ctx, s.Cache.Latest()); refusal != nil {
			return Result{}, refusal
		}
	}
	if err != nil {
		return Result{}, err
	}
	result := prepared.Result
	if prepared.answer != nil {
		last := &records[len(records)-1]
		result.stored = s.Feed.Published(last)
		result.JSON, err = prepared.answer(ctx, *last)
	}
	return result, err
}

// lostRace reports whether a write has failed only because its view was outdated.
func lostRace(err error) bool {
	return err != nil && (errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrExists) ||
		errors.Is(err, store.ErrClaimed) || errors.Is(err, store.ErrRequirement) || errors.Is(err, store.ErrCompacted))
}
