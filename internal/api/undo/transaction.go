package undo

import (
	"context"
	"math"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// members returns the retained headers of the transaction that a change belongs to, but for those that keep no history.
func (p *Past) members(ctx context.Context, change *store.Record) (members []store.Header, err error) {
	if change.Transaction == 0 {
		return []store.Header{{Record: *change}}, nil // format 1 did not record transactions
	}
	stretch := store.Stretch{After: change.Transaction - 1, Through: math.MaxInt64, Limit: recordsPerRead}
	for header, err := range store.Headers(ctx, p.Log.Scan, stretch) {
		if err != nil || header.Transaction != change.Transaction {
			return members, err
		}
		if !kind.Ephemeral(header.Resource) {
			members = append(members, *header)
		}
	}
	return members, nil
}

// hasCompany reports whether a client has made other changes in one transaction with a change.
// The server's own part, such as the charge to a quota, does not count.
func hasCompany(change *store.Record, members []store.Header) bool {
	for i := range members {
		other := &members[i]
		// One delete may mark an object and remove it, which makes two records with one cause.
		sameWrite := other.Revision == change.Revision || (other.Key == change.Key && other.Cause != "" && other.Cause == change.Cause)
		if !sameWrite && other.User == change.User && !isServer(change.User) {
			return true
		}
	}
	return false
}

// transaction returns that of the change which the undo takes back, if it has other changes too.
func (u *undo) transaction(ctx context.Context) (int64, error) {
	change := u.undone
	if change == nil || u.resumed {
		return 0, nil
	}
	if change.Terminating {
		// A finalizer has held the object, so the delete itself is an earlier record.
		first, err := u.Log.Caused(ctx, change.Cause, 0, 1)
		if err != nil || len(first) == 0 || first[0].UID != change.UID {
			return 0, err
		}
		change = &first[0]
	}
	members, err := u.members(ctx, change)
	if err != nil || !hasCompany(change, members) {
		return 0, err
	}
	return change.Transaction, nil
}
