package sqlite

import (
	"context"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// Import implements store.Durable.
func (s *Store) Import(ctx context.Context, content store.Content) error {
	var lastTime int64
	return s.explain(s.writer.transact(ctx, func(tx *transaction) {
		if tx.integer(`SELECT revision > ? OR EXISTS (SELECT 1 FROM keys) FROM position`, int64(store.FirstRevision)) != 0 {
			tx.fail(store.ErrNotEmpty)
			return
		}
		in := importer{editor: newEditor(tx)}
		in.fill(ctx, content)
		lastTime = in.lastTime
	}, func() {
		s.lastTime = lastTime
		s.position.Store(&content.Position)
	}))
}

// importer fills empty tables.
type importer struct {
	*editor
	// keepsRemains has the bytes of a damaged value stored, as damaged. Otherwise its record gets no value.
	keepsRemains bool
	lastTime     int64
}

func (in *importer) fill(ctx context.Context, content store.Content) {
	content = store.Upgrade(content)
	// New collections take this floor.
	in.exec(`UPDATE position SET floor = ?`, content.Floor)
	for name, value := range content.Secrets {
		in.insertKey(name, value)
	}
	for row, err := range content.Rows {
		in.fail(err)
		in.fail(ctx.Err())
		if in.err != nil {
			return
		}
		floor, known := content.Floors[row.Collection]
		if !known {
			floor = content.Floor
		}
		in.write(&row, floor)
	}
	in.flushTallies()
	in.noteAbandoned(0)
	for _, owner := range content.Abandoned {
		in.exec(`INSERT OR REPLACE INTO abandoned VALUES (?, ?)`, owner.UID, owner.Cause)
	}
	for name, floor := range content.Floors {
		if in.idOf(name) != 0 || name.Definition == "" {
			in.exec(`UPDATE collections SET floor = ? WHERE id = ?`, floor, in.placeOf(store.Key{Collection: name}).collection)
		} else {
			in.exec(`UPDATE position SET floor = max(floor, ?)`, floor)
		}
	}
	in.exec(`UPDATE position SET revision = ?, compacted = ?, kept = ?, forgotten = ?, time = ?`,
		content.Position.Revision, content.Position.Compacted,
		content.Reach.Bytes, store.Nanoseconds(content.Reach.Forgotten), in.lastTime)
}

// write stores one row of a collection that has the given floor.
func (in *importer) write(r *store.Row, floor int64) {
	// A record that could not be read has no time.
	in.lastTime = max(in.lastTime, store.Nanoseconds(r.Time))
	r.Time = time.Unix(0, in.lastTime)
	value, sum := r.StoredValue(), checksum(r.Value)
	if in.keepsRemains && r.Damage != store.Sound {
		value = append([]byte{}, r.Remains...)
		sum = checksum(value) ^ 1
	}
	at := in.placeOf(r.Key)
	in.appendRecord(at, r, value, sum)
	if r.Replaces.Revision != 0 && r.Revision > floor {
		// The terms of the replaced record are not known, so every query with terms has to consider it.
		in.depart(at, store.Unindexed, r.Revision)
		if r.Op == store.Deleted {
			in.depart(at, deletion, r.Revision)
		}
	}
	var added store.Tally
	if r.Current {
		added = store.Tally{Objects: 1, Bytes: int64(len(value) - len(r.Value) + r.ValueSize())}
		in.writeObject(at, r, added.Bytes)
	}
	in.count(at, r, added)
	const mostPendingTallies = 4096
	if len(in.tallies) > mostPendingTallies {
		in.flushTallies()
	}
}

func (in *importer) writeObject(at place, r *store.Row, size int64) {
	if r.Lost() && len(r.Terms) == 0 {
		// Its labels are unknown, so a list has to name it whatever the selector.
		r.Terms = []string{store.Unindexed}
	}
	var created int64
	if r.Op == store.Created {
		created = r.Revision
	}
	in.insertObject(at, r, created, size)
	in.changeTerms(at, r.Revision, nil, r.Terms)
}
