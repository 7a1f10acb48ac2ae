package store

import (
	"context"
	"math"
	"time"

	"github.com/coracle/coracle/internal/storage/seal"
)

// Churn tells the earlier states that only machines had a hand in. When history is full, these go before any other,
// however recent they are. One value serves successive compactions of one store, one at a time.
type Churn struct {
	// Is reports whether a replaced record is churn, given the one that replaced it.
	Is func(replaced, successor *Record) bool
	// examined is the revision through which no churn is left.
	examined int64
}

// shed drops churn from before the watch window, which begins after start, until history fits its size.
// It returns the bytes that count against that size, which leave out the watch window: that may be all churn.
func (c *Churn) shed(ctx context.Context, replaced Replaced, start int64, retention Retention) (kept int64, _ error) {
	reach, err := replaced.Reach(ctx)
	if err != nil || retention.HistoryBytes <= 0 || reach.Bytes <= retention.HistoryBytes {
		return reach.Bytes, err
	}
	recent, err := bytesAfter(ctx, replaced, start)
	kept = reach.Bytes - recent
	for err == nil && kept > retention.HistoryBytes && c.examined < start {
		var page []Replacement
		if page, err = replaced.Replacements(ctx, c.examined, start, trimStep); err != nil {
			return 0, err
		}
		// The updates go first, since a delete can only go as the last of its object.
		for _, deletes := range []bool{false, true} {
			freed, err := c.dropAmong(ctx, replaced, page, deletes)
			if err != nil {
				return 0, err
			}
			kept -= freed
		}
		c.examined = start
		if len(page) == trimStep {
			c.examined = page[trimStep-1].Successor
		}
	}
	return kept, err
}

func bytesAfter(ctx context.Context, replaced Replaced, after int64) (total int64, _ error) {
	for {
		page, err := replaced.Replacements(ctx, after, math.MaxInt64, trimStep)
		if err != nil || len(page) == 0 {
			return total, err
		}
		for _, each := range page {
			total += each.Size
		}
		after = page[len(page)-1].Successor
	}
}

func (c *Churn) dropAmong(ctx context.Context, replaced Replaced, page []Replacement, deletes bool) (freed int64, _ error) {
	var churn []Replacement
	for _, each := range page {
		if each.Deleted != deletes {
			continue
		}
		records, err := replaced.LeadingTo(ctx, each.Successor, 3)
		if err != nil {
			return 0, err
		}
		if c.covers(each, records) {
			churn, freed = append(churn, each), freed+each.Size
		}
	}
	if len(churn) == 0 {
		return 0, nil
	}
	return freed, replaced.Drop(ctx, churn, time.Time{})
}

// covers reports whether a replacement can go, given the last records of its name up to its successor.
func (c *Churn) covers(r Replacement, records []Record) bool {
	count := len(records)
	if count < 2 || records[count-1].Revision != r.Successor || records[count-2].Revision != r.Revision {
		return false
	}
	before, after := &records[count-2], &records[count-1]
	// Without its delete, an earlier record that stays would seem to be of an object that still exists.
	// A read that has stopped at its limit in bytes may have left such a record out.
	hasEarlier := count > 2 && records[count-3].Op != Deleted
	cutShort := count == 2 && len(before.Value)+len(after.Value)+2*seal.Overhead >= ReadBytes
	if r.Deleted && (hasEarlier || cutShort) {
		return false
	}
	return c.Is(before, after)
}

// bridgeGaps has each record that churn once followed be replaced by the next one that is left. An import learns of a
// replacement from its successor's row, so without this it would keep such a record for ever, and count it against history.
func bridgeGaps(content Content) Content {
	rows, compacted := content.Rows, content.Position.Compacted
	content.Rows = func(yield func(Row, error) bool) {
		awaiting := map[Key]Head{}
		rows(func(row Row, err error) bool {
			if err != nil || row.Revision > compacted {
				return yield(row, err)
			}
			earlier, found := awaiting[row.Key]
			delete(awaiting, row.Key)
			if found && row.Op == Updated && row.Replaces.Revision == 0 {
				row.Replaces = (&Write{Record: row.Record, Replaces: earlier}).Replacement()
			}
			if !row.Current && row.Op != Deleted && row.Damage == Sound {
				awaiting[row.Key] = Head{Revision: row.Revision, Size: row.ValueSize()}
			}
			return yield(row, nil)
		})
	}
	return content
}
