package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/coracle/coracle/internal/storage/store"
)

// lockedState implements store.State, with all that some batches can ask of it.
type lockedState struct {
	// revision and time are those of the latest change.
	revision, time int64
	ids            collectionIDs
	objects        map[store.Key]object
	claimants      map[string]store.Key
	sealer         *store.Sealer
}

func (st *lockedState) Head(key store.Key) (store.Head, error) { return st.objects[key].Head, nil }

func (st *lockedState) Claimant(claim string) (store.Key, bool, error) {
	key, held := st.claimants[claim]
	return key, held, nil
}

// lock begins a transaction that is the only one to write.
func (s *Store) lock(ctx context.Context, conn *pgxpool.Conn, batches []store.Batch) (*lockedState, error) {
	state := &lockedState{
		ids:     collectionIDs{known: map[store.Collection]int32{}},
		objects: map[store.Key]object{}, claimants: map[string]store.Key{},
	}
	wanted := map[store.Collection][]store.Key{}
	want := func(key store.Key) {
		if _, listed := state.objects[key]; !listed {
			state.objects[key] = object{}
			wanted[key.Collection] = append(wanted[key.Collection], key)
		}
	}
	var claims []string
	for _, batch := range batches {
		for i := range batch {
			want(batch[i].Key)
			for _, required := range batch[i].Requires {
				want(required.Key)
			}
			claims = append(claims, batch[i].Claims...)
		}
	}
	floor := s.Heard()
	var format int
	var sealing []byte
	var reads pgx.Batch
	reads.Queue(`BEGIN`)
	reads.Queue(`SELECT format, latest, time FROM coracle_position FOR UPDATE`).
		QueryRow(scanInto(&format, &state.revision, &state.time))
	// This is a statement of its own, so that it sees what was committed while the first waited for the lock.
	reads.Queue(`SELECT ` + s.layout.storedSealing() + `, coalesce((SELECT max(id) FROM coracle_collections), 0)`).
		QueryRow(scanInto(&sealing, &state.ids.last))
	state.queueObjects(&reads, wanted)
	if len(claims) > 0 {
		queueClaimants(&reads, claims, state.claimants)
	}
	if err := conn.SendBatch(ctx, &reads).Close(); err != nil {
		return nil, err
	}
	err := s.checkPosition(format, state.revision, floor)
	if err == nil {
		state.sealer, err = s.sealer(sealing)
	}
	return state, err
}

// queueObjects reads some objects, and the numbers of their collections. It is one statement
// for all, as to start a statement costs the database more than to look up a dozen objects.
func (st *lockedState) queueObjects(batch *pgx.Batch, wanted map[store.Collection][]store.Key) {
	// Each collection has the keys from its first to its last, which count from 1.
	var resources, definitions []string
	var firsts, lasts []int32
	keys, stored := make([]store.Key, 0, len(st.objects)), make(byteas, 0, len(st.objects))
	for collection, own := range wanted {
		resources, definitions = append(resources, collection.Resource), append(definitions, collection.Definition)
		firsts, lasts = append(firsts, int32(len(keys)+1)), append(lasts, int32(len(keys)+len(own)))
		keys = append(keys, own...)
	}
	for _, key := range keys {
		stored = append(stored, keyOf(pathOf(key)))
	}
	batch.Queue(`
		SELECT coalesce(c.id, 0), c.first + coalesce(o.i - 1, 0),
			coalesce(o.revision, 0), o.uid, coalesce(o.terminating, false), coalesce(o.size, 0), o.terms
		FROM (
			SELECT first, last, (SELECT id FROM coracle_collections WHERE resource = w.resource AND definition = w.definition)
			FROM (
				SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::integer[]), unnest($4::integer[])
			) w (resource, definition, first, last) OFFSET 0
		) c LEFT JOIN LATERAL (
			SELECT wanted.i, o.* FROM unnest(($5::bytea[])[c.first:c.last]) WITH ORDINALITY wanted (key, i),
			LATERAL (SELECT * FROM coracle_objects WHERE collection = c.id AND key = wanted.key LIMIT 1) o OFFSET 0
		) o ON true`, resources, definitions, firsts, lasts, stored,
	).Query(func(rows pgx.Rows) error {
		// A collection that has none of the objects gives an empty row for its first. A new one has the number 0.
		var id int32
		var place int
		var head store.Head
		var terms []byte
		targets := []any{&id, &place, &head.Revision, text{&head.UID}, &head.Terminating, &head.Size, &terms}
		_, err := pgx.ForEachRow(rows, targets, func() error {
			key := keys[place-1]
			st.objects[key] = object{head, store.UnpackTerms(terms)}
			if id > 0 {
				st.ids.known[key.Collection] = id
			}
			return nil
		})
		return err
	})
}

// write runs statements in one transaction and one round trip, with the lock on the log.
// Its first statement breaks a NOT NULL constraint unless the store has this build's format.
func (s *Store) write(ctx context.Context, queue func(*pgx.Batch)) error {
	return s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		var batch pgx.Batch
		batch.Queue(`UPDATE coracle_position SET format = CASE WHEN format = $1 THEN format END`, store.Format)
		queue(&batch)
		return s.pool.SendBatch(ctx, &batch).Close()
	})
}
