package store

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/coracle/coracle/internal/storage/seal"
)

// Sealable is a store that can encrypt what it holds.
type Sealable interface {
	FieldIndexes
	// Unlock gives the store its keys. See Codec.
	Unlock(keys *seal.Keyring)
	// Sealing returns how the store encrypts now.
	Sealing(ctx context.Context) (Sealing, error)
	// ChangeSealing stores what change makes of the Sealing, and reseals the credentials, in one transaction.
	// No commit falls between the two, on any server. change may be called more than once.
	ChangeSealing(ctx context.Context, change func(Sealing) Sealing) (Sealing, error)
	// Marks describes the first records of the log after a revision.
	Marks(ctx context.Context, after int64, limit int) ([]Mark, error)
	// Rewrite applies Sealer.Reseal to those of the records that are retained, in place and in one transaction.
	// It conceals the terms of those that are current and covered.
	Rewrite(ctx context.Context, revisions []int64) error
	// Scrub removes what the store's own files still hold of the rewritten values, as far as that is in its power.
	// Nothing else may be using this Store meanwhile.
	Scrub(ctx context.Context) error
}

// Mark tells how a record is stored.
type Mark struct {
	Revision, Size int64
	Resource       string
	// Header is the start of the value, if that is sealed. See seal.HeaderSize.
	Header []byte
}

// isStale reports whether a record is not stored as the Sealing asks.
func (s Sealing) isStale(mark Mark) bool {
	if s.Covers(mark.Resource) {
		return seal.KeyOf(mark.Header) != s.Key
	}
	return seal.Is(mark.Header)
}

// Unlock gives a store its keys, and fails with seal.ErrMissingKey unless they are all that it needs. It writes nothing.
func Unlock(ctx context.Context, s Sealable, keys *seal.Keyring) (Sealing, error) {
	sealing, err := s.Sealing(ctx)
	if err != nil {
		return sealing, err
	}
	for _, id := range sealing.NeededKeys() {
		if _, err := keys.Find(id); err != nil {
			return sealing, err
		}
	}
	s.Unlock(keys)
	return sealing, nil
}

// FinishSealing rewrites the records that an unlocked store has from before its Sealing, and returns the finished one.
// A record shows for itself whether it has been rewritten, so a run that was killed is taken up where it ended,
// and several servers can run this at once.
func FinishSealing(ctx context.Context, s Sealable, sealing Sealing, log *slog.Logger) (Sealing, error) {
	for sealing.Rewriting {
		began := time.Now()
		count, err := rewriteStale(ctx, s, sealing, log)
		if err == nil {
			err = dropCoveredIndexes(ctx, s, sealing)
		}
		if err == nil && sealing.Key != "" {
			err = s.Scrub(ctx)
		}
		if err != nil {
			return sealing, err
		}
		// If another server has changed the Sealing meanwhile, the pass was not for that one, and is made again.
		passed := sealing.Generation
		sealing, err = s.ChangeSealing(ctx, func(current Sealing) Sealing {
			if current.Generation == passed {
				return current.Finished(time.Now())
			}
			return current
		})
		if err != nil {
			return sealing, err
		}
		log.Info("rewrote the store for its encryption settings", "records", count, "took", time.Since(began).Round(time.Millisecond))
	}
	return sealing, nil
}

func rewriteStale(ctx context.Context, s Sealable, sealing Sealing, log *slog.Logger) (count int, _ error) {
	// A step holds up the writes of other servers, so it is short.
	const marksPerRead, recordsPerStep, bytesPerStep = 4096, 256, 1 << 20
	logged := time.Now()
	for after := int64(0); ; {
		marks, err := s.Marks(ctx, after, marksPerRead)
		if err != nil || len(marks) == 0 {
			return count, err
		}
		var step []int64
		var size int64
		for i, mark := range marks {
			if sealing.isStale(mark) {
				step, size = append(step, mark.Revision), size+mark.Size
			}
			full := len(step) == recordsPerStep || size >= bytesPerStep
			if len(step) == 0 || (!full && i < len(marks)-1) {
				continue
			}
			if err := s.Rewrite(ctx, step); err != nil {
				return count, err
			}
			count, step, size = count+len(step), nil, 0
			if time.Since(logged) >= time.Second {
				logged = time.Now()
				log.Info("rewriting the store for its encryption settings", "records", count, "revision", mark.Revision)
			}
		}
		after = marks[len(marks)-1].Revision
	}
}

// dropCoveredIndexes removes the indexes of sealed resources. Other servers may be editing them, but can create none.
func dropCoveredIndexes(ctx context.Context, s FieldIndexes, sealing Sealing) error {
	states, err := s.IndexStates(ctx)
	if err != nil {
		return err
	}
	for name := range states {
		for more := sealing.CoversIndex(name); more; {
			more, err = DropIndex(ctx, s, name)
			if errors.Is(err, ErrConflict) {
				more = true
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
