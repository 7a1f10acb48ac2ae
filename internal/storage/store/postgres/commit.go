package postgres

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/coracle/coracle/internal/storage/store"
)

// Commit implements store.Store. It takes two round trips: one locks and reads, and one writes and commits.
func (s *Store) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	var conn *pgxpool.Conn
	var state *lockedState
	err := s.attempt(ctx, workTimeout, func(ctx context.Context) (err error) {
		if conn, err = s.pool.Acquire(ctx); err != nil {
			return err
		}
		if state, err = s.lock(ctx, conn, batches); err != nil {
			conn.Release() // the pool closes a connection that is left in a transaction
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	writes, outcomes, err := store.Plan(state, state.revision, time.Now(), batches)
	if err != nil {
		return nil, err
	}
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), workTimeout)
	defer cancel()
	if len(writes) == 0 {
		_, _ = conn.Exec(writing, `ROLLBACK`) // the refusals stand, and the lock goes with the session if need be
		conn.Release()
		// The refusals tell of the state that was read, so that must be safe from a failover too.
		if err := s.confirm(ctx, state.revision); err != nil {
			return nil, err
		}
		return outcomes, nil
	}
	revision := state.revision + int64(len(writes))
	var rest pgx.Batch
	rest.Queue(insertRows, columnsOfWrites(writes).arguments()...)
	rest.Queue(`UPDATE coracle_position SET revision = $1, kept = kept + $2 RETURNING pg_notify($3, $4)`,
		revision, replacedBytes(writes), s.channel(), strconv.FormatInt(revision, 10))
	rest.Queue(`COMMIT`)
	err = confirmedCommit(conn.Conn(), func() error { return conn.SendBatch(writing, &rest).Close() })
	if err != nil {
		awaitCancellation(conn.Conn())
		return nil, s.explainCommit(ctx, err)
	}
	s.mark(landmark{revision, writes[len(writes)-1].Record.Time.UnixNano()})
	s.hear(revision)
	return outcomes, nil
}

// awaitCancellation gives the database a moment to end a session that pgx has given up, which pgx does in
// the background. Whatever the session has committed is then visible to other servers before the caller hears.
func awaitCancellation(conn *pgx.Conn) {
	if !conn.IsClosed() {
		return
	}
	select {
	case <-conn.PgConn().CleanupDone():
	case <-time.After(closeTimeout):
	}
}

func replacedBytes(writes []store.Write) (size int64) {
	for i := range writes {
		size += writes[i].Replacement().Size
	}
	return size
}

// lockedState implements store.State, with all that some batches can ask of it.
type lockedState struct {
	revision  int64
	heads     map[store.Key]store.Head
	claimants map[string]store.Key
}

func (st *lockedState) Head(key store.Key) (store.Head, error) { return st.heads[key], nil }

func (st *lockedState) Claimant(claim string) (store.Key, bool, error) {
	key, held := st.claimants[claim]
	return key, held, nil
}

// lock begins a transaction that is the only one to write.
func (s *Store) lock(ctx context.Context, conn *pgxpool.Conn, batches []store.Batch) (*lockedState, error) {
	state := &lockedState{heads: map[store.Key]store.Head{}, claimants: map[string]store.Key{}}
	var keys []store.Key
	var wanted keyColumns
	var claims []string
	want := func(key store.Key) {
		if _, listed := state.heads[key]; !listed {
			state.heads[key], keys = store.Head{}, append(keys, key)
			wanted.add(key)
		}
	}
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
	var reads pgx.Batch
	reads.Queue(`BEGIN`)
	reads.Queue(`SELECT revision FROM coracle_position FOR UPDATE`).QueryRow(func(row pgx.Row) error { return row.Scan(&state.revision) })
	reads.Queue(`
		SELECT k.i, o.* FROM unnest($1::text[], $2::text[], $3::bytea[], $4::bytea[]) WITH ORDINALITY k (resource, definition, namespace, name, i),
		LATERAL (SELECT revision, uid, terminating, size FROM coracle_objects o
			WHERE (o.resource, o.definition, o.namespace, sha256(o.name)) = (k.resource, k.definition, k.namespace, sha256(k.name)) LIMIT 1) o`,
		wanted.resource, wanted.definition, wanted.namespace, wanted.name,
	).Query(func(rows pgx.Rows) error {
		var i int
		var head store.Head
		_, err := pgx.ForEachRow(rows, []any{&i, &head.Revision, text{&head.UID}, &head.Terminating, &head.Size}, func() error {
			state.heads[keys[i-1]] = head
			return nil
		})
		return err
	})
	if len(claims) > 0 {
		reads.Queue(selectClaimants, allBytes(claims)).Query(func(rows pgx.Rows) error { return scanClaimants(rows, state.claimants) })
	}
	if err := conn.SendBatch(ctx, &reads).Close(); err != nil {
		return nil, err
	}
	return state, s.checkRevision(state.revision, floor)
}
