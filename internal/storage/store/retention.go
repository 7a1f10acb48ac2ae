package store

import (
	"context"
	"slices"
	"time"
)

// Retention describes the two windows that compaction honors.
type Retention struct {
	// WatchSince is the start of the watch window: later changes can be replayed.
	WatchSince time.Time
	// WatchBytes, if positive, shortens the watch window until the replaced
	// values in it are no larger than this.
	WatchBytes int64
	// HistorySince, if set, is from when on replaced values are kept even outside the watch window.
	HistorySince time.Time
	// HistoryBytes, if positive, shortens history until all the replaced values are no larger than this.
	HistoryBytes int64
	// Ephemeral, if set, tells the resources that keep no history.
	Ephemeral func(resource string) bool
	// Churn, if set, tells what is to go first when HistoryBytes is reached. The watch window then does not count against that.
	Churn *Churn
}

// Reach is how much of the past a store holds.
type Reach struct {
	// Bytes is the size of the values that are no longer current.
	Bytes int64
	// Forgotten is the time of the latest change whose earlier value history has lost. It is zero if there is none.
	Forgotten time.Time
}

// Replacement says that one record has taken the place of another.
type Replacement struct {
	Successor, Revision int64
	Resource            string
	Time                time.Time
	// Size is what dropping the replaced record frees. If Deleted is set, the successor goes with it.
	Size    int64
	Deleted bool
}

// Replaced is a store's replaced records.
type Replaced interface {
	Reach(ctx context.Context) (Reach, error)
	// Replacements returns the first ones with after < Successor <= through, in that order.
	Replacements(ctx context.Context, after, through int64, limit int) ([]Replacement, error)
	// LeadingTo returns the record at a revision, if it is retained, after the latest earlier ones of its name. See History.
	LeadingTo(ctx context.Context, revision int64, limit int) ([]Record, error)
	// Drop removes the replaced records in one transaction, and moves Reach.Forgotten up to the given time.
	// It raises the floor of each one's collection to its Successor.
	Drop(ctx context.Context, replacements []Replacement, forgotten time.Time) error
}

// trimStep keeps the steps of a compaction short, so that commits go on between them.
const trimStep = 256

// Trim drops what history does not keep, once the start of the watch window has moved from
// before to start. Its work grows with what it drops and with that move, not with what is kept.
func Trim(ctx context.Context, replaced Replaced, before, start int64, retention Retention) error {
	ephemeral := func(r Replacement) bool { return retention.Ephemeral != nil && retention.Ephemeral(r.Resource) }
	for after := before; after < start && !retention.HistorySince.IsZero(); {
		found, err := replaced.Replacements(ctx, after, start, trimStep)
		if err != nil {
			return err
		}
		after = start
		if len(found) == trimStep {
			after = found[trimStep-1].Successor
		}
		found = slices.DeleteFunc(found, func(r Replacement) bool { return !ephemeral(r) })
		if len(found) > 0 {
			if err := replaced.Drop(ctx, found, time.Time{}); err != nil {
				return err
			}
		}
	}
	reach, err := replaced.Reach(ctx)
	if retention.Churn != nil && err == nil {
		reach.Bytes, err = retention.Churn.shed(ctx, replaced, start, retention)
	}
	for after, more := int64(0), true; more && err == nil; {
		var oldest []Replacement
		oldest, err = replaced.Replacements(ctx, after, start, trimStep)
		due := 0
		for ; due < len(oldest) && retention.mayDrop(oldest[due], reach.Bytes); due++ {
			after, reach.Bytes = oldest[due].Successor, reach.Bytes-oldest[due].Size
			if !ephemeral(oldest[due]) {
				reach.Forgotten = oldest[due].Time
			}
		}
		more = due == trimStep
		if due > 0 && err == nil {
			err = replaced.Drop(ctx, oldest[:due], reach.Forgotten)
		}
	}
	return err
}

// mayDrop reports whether the oldest replacement can go, given the size of them all.
func (r Retention) mayDrop(oldest Replacement, kept int64) bool {
	return r.HistorySince.IsZero() || oldest.Time.Before(r.HistorySince) || (r.HistoryBytes > 0 && kept > r.HistoryBytes)
}

// Nanoseconds returns a time as it is stored. The zero time is 0.
func Nanoseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

// TimeAt is the reverse of Nanoseconds.
func TimeAt(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}
