package undo

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// splitSearch is what a plan keeps to find the transactions of which it takes back only a part.
type splitSearch struct {
	// compound has the transactions in which a client has made several changes, if the selection has scanned its span.
	// Otherwise it is nil, and any may be such. previous is that of the last client's change in the scan.
	compound map[int64]bool
	previous int64
	// suspects are the transactions that have a selected change and may have others, in no order and with repeats.
	suspects []int64
}

// isClientChange reports whether a record counts as a part of its transaction. Format 1 did not record transactions.
func isClientChange(record *store.Record) bool {
	return record.Transaction != 0 && !isServer(record.User) && !kind.Ephemeral(record.Resource)
}

// noteScanned takes each header of the span, in order.
func (s *splitSearch) noteScanned(record *store.Record) {
	if !isClientChange(record) {
		return
	}
	if record.Transaction == s.previous {
		s.compound[record.Transaction] = true
	}
	s.previous = record.Transaction
}

// noteSelected takes each change that is to be taken back.
func (s *splitSearch) noteSelected(change *store.Record) {
	if isClientChange(change) && (s.compound == nil || s.compound[change.Transaction]) {
		s.suspects = append(s.suspects, change.Transaction)
	}
}

// splitWarnings warns of the transactions that have both an object with a step and one that the plan leaves.
// The search has what is left of the plan's work, and says so if that is not enough.
func (b *bulk) splitWarnings(ctx context.Context) (warnings []string, _ error) {
	if b.selection.Transaction != 0 || len(b.items) == 0 {
		return nil, nil
	}
	count, err := b.countSplit(ctx)
	if count > 0 {
		warnings = append(warnings, fmt.Sprintf("This takes back only a part of a transaction (%d in all), whose other "+
			"objects are not selected or have a conflict. An undo of the transaction itself is whole or nothing.", count))
	}
	if apierrors.IsRequestEntityTooLargeError(err) {
		return append(warnings, "The selection has too many changes to check that it takes back each transaction whole."), nil
	}
	return warnings, err
}

// countSplit returns the count so far with an error.
func (b *bulk) countSplit(ctx context.Context) (count int, _ error) {
	hasStep, isLeft := map[history.Ref]bool{}, map[history.Ref]bool{}
	for _, each := range b.items {
		hasStep[each.Ref] = true
	}
	for _, conflict := range b.conflicts {
		isLeft[conflict.Ref] = true
	}
	slices.Sort(b.splits.suspects)
	reader := &transactionReader{plan: b}
	for _, transaction := range slices.Compact(b.splits.suspects) {
		var undone, kept bool
		err := reader.visit(ctx, transaction, func(member *store.Record) {
			ref := refOf(member.Key)
			undone = undone || (hasStep[ref] && isBy(member, b.selection.By))
			kept = kept || !b.queued[ref] || isLeft[ref]
		})
		if err != nil {
			return count, err
		}
		if undone && kept {
			count++
		}
	}
	return count, nil
}

// transactionReader reads the headers of a plan's transactions, in rising order. Those that lie close share a read.
type transactionReader struct {
	plan *bulk
	// ahead has the headers that have been read and not yet passed, and reached is the revision of the last read.
	ahead   []store.Header
	reached int64
}

// visit calls a function for each change that a client has made in a transaction.
func (r *transactionReader) visit(ctx context.Context, transaction int64, visit func(*store.Record)) error {
	for {
		if len(r.ahead) == 0 {
			if err := r.read(ctx, max(r.reached, transaction-1)); err != nil || len(r.ahead) == 0 {
				return err
			}
		}
		switch next := &r.ahead[0].Record; {
		case next.Revision < transaction:
		case next.Transaction != transaction:
			return nil
		case isClientChange(next):
			visit(next)
		}
		r.ahead = r.ahead[1:]
	}
}

func (r *transactionReader) read(ctx context.Context, after int64) (err error) {
	r.ahead, err = r.plan.Log.Scan(ctx, store.Stretch{After: after, Through: r.plan.through, Limit: changesPerRead})
	for i := 0; i < len(r.ahead) && err == nil; i++ {
		r.reached = r.ahead[i].Revision
		err = r.plan.spend(r.ahead[i].Size())
	}
	return err
}
