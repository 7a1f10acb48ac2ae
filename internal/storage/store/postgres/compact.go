package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// Compact implements store.Store. Each of its steps is a transaction, and can be repeated or run by two servers at once.
func (s *Store) Compact(ctx context.Context, retention store.Retention) error {
	position, err := s.Position(ctx)
	if err != nil {
		return err
	}
	var start int64
	var forget []store.Removal
	err = s.read(ctx, func(batch *pgx.Batch) {
		batch.Queue(selectWindowStart,
			position.Compacted, position.Revision, store.Nanoseconds(retention.WatchSince), retention.WatchBytes,
		).QueryRow(scanInto(&start))
		batch.Queue(`SELECT uid, cause FROM coracle_abandoned a WHERE NOT ` + isOwner("a.uid") + ` LIMIT 1`).
			Query(collectInto(&forget, scanRemoval))
	})
	// The window moves before any record goes, so that no reader takes a gap for the whole log.
	if err == nil && start > position.Compacted {
		err = s.write(ctx, func(batch *pgx.Batch) {
			batch.Queue(`UPDATE coracle_position SET window_start = greatest(window_start, $1)`, start)
		})
	}
	if err == nil {
		err = store.Trim(ctx, replacedRecords{s}, position.Compacted, start, retention)
	}
	if err == nil && len(forget) > 0 {
		err = s.forgetAbandoned(ctx)
	}
	return err
}

// selectWindowStart finds the last revision before the watch window, between $1 and $2, by its time $3 and its bytes $4.
const selectWindowStart = `
	SELECT greatest($1::bigint,
		CASE WHEN $3::bigint > 0 THEN least($2::bigint,
			(SELECT revision - 1 FROM coracle_log WHERE revision > $1 AND time >= $3 ORDER BY revision LIMIT 1)) END,
		(SELECT max(successor) FROM (
			SELECT successor, sum(size) OVER (ORDER BY successor DESC) AS total
			FROM coracle_replaced WHERE successor > $1 AND $4::bigint > 0
		) sums WHERE total > $4))`

// forgetAbandoned drops the deleted owners that no object names. The steps are short, so that commits go on between them.
func (s *Store) forgetAbandoned(ctx context.Context) error {
	const step = 1000
	for after := []byte{}; after != nil; {
		var last []byte
		err := s.write(ctx, func(batch *pgx.Batch) {
			batch.Queue(`
				WITH step AS (SELECT uid FROM coracle_abandoned WHERE uid > $1 ORDER BY uid LIMIT $2),
				forgotten AS (
					DELETE FROM coracle_abandoned a WHERE uid = ANY (ARRAY(SELECT uid FROM step)) AND NOT `+isOwner("a.uid")+`
				)
				SELECT (SELECT uid FROM step ORDER BY uid OFFSET $2 - 1)`, after, step).QueryRow(scanInto(&last))
		})
		if err != nil {
			return err
		}
		after = last
	}
	return nil
}

// replacedRecords shows the store to store.Trim.
type replacedRecords struct{ *Store }

func (s replacedRecords) Replacements(ctx context.Context, after, through int64, limit int) ([]store.Replacement, error) {
	scan := func(row pgx.CollectableRow) (r store.Replacement, err error) {
		var nanoseconds int64
		err = row.Scan(&r.Successor, &r.Revision, &r.Resource, &nanoseconds, &r.Size, &r.Deleted)
		r.Time = time.Unix(0, nanoseconds)
		return r, err
	}
	return query(ctx, s.Store, scan, `
		SELECT successor, revision, resource, time, size, deleted FROM `+s.layout.replaced+` r
		WHERE successor > $1 AND successor <= $2 ORDER BY successor LIMIT $3`, after, through, limit)
}

func (s replacedRecords) LeadingTo(ctx context.Context, revision int64, limit int) ([]store.Record, error) {
	found, err := query(ctx, s.Store, s.scanRecord, s.recordsAt(`SELECT $1::bigint`), revision)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return s.History(ctx, store.HistoryQuery{
		Resource: found[0].Resource, Namespace: found[0].Namespace, Name: found[0].Name, Through: revision, Limit: limit,
	})
}

func (s replacedRecords) Drop(ctx context.Context, replacements []store.Replacement, forgotten time.Time) error {
	var successors, records, deletes []int64
	for _, r := range replacements {
		successors = append(successors, r.Successor)
		records = append(records, r.Revision)
		if r.Deleted {
			deletes = append(deletes, r.Successor)
		}
	}
	return s.write(ctx, func(batch *pgx.Batch) {
		batch.Queue(`
			WITH dropped AS (DELETE FROM coracle_replaced WHERE successor = ANY ($1) RETURNING collection, successor, size),
			records AS (DELETE FROM coracle_log WHERE revision = ANY ($2)),
			floors AS (
				UPDATE coracle_collections
				SET floor = greatest(floor, (SELECT max(successor) FROM dropped WHERE collection = id))
				WHERE id = ANY (ARRAY(SELECT collection FROM dropped))
			)
			UPDATE coracle_position
			SET replaced_bytes = replaced_bytes - (SELECT coalesce(sum(size), 0) FROM dropped),
				forgotten = greatest(forgotten, $3)`,
			successors, append(records, deletes...), store.Nanoseconds(forgotten))
		// A collection's last record is a delete, which has just become its floor. See store.Floors for built-in ones.
		queueUnlessEmpty(batch, len(deletes), `
			WITH emptied AS (
				DELETE FROM coracle_collections c WHERE floor = ANY ($1) AND definition <> ''
					AND NOT EXISTS (SELECT FROM coracle_tallies WHERE namespace = '' AND collection = c.id OFFSET 0)
					AND NOT EXISTS (SELECT FROM coracle_log WHERE op > 0 AND collection = c.id OFFSET 0)
				RETURNING floor
			)
			UPDATE coracle_position SET floor = greatest(floor, (SELECT max(floor) FROM emptied))`, deletes)
	})
}
