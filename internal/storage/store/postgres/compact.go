package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// Compact implements store.Store. Each of its statements is a transaction, and can be repeated or run by two servers at once.
func (s *Store) Compact(ctx context.Context, retention store.Retention) error {
	position, err := s.Position(ctx)
	if err != nil {
		return err
	}
	// The window moves before any record goes, so that no reader takes a gap for the whole log.
	start, err := query(ctx, s, func(rows pgx.Rows) (int64, error) { return pgx.CollectOneRow(rows, pgx.RowTo[int64]) }, `
		SELECT greatest($1::bigint,
			CASE WHEN $3::bigint > 0 THEN least($2::bigint, (SELECT revision - 1 FROM coracle_log WHERE revision > $1 AND time >= $3 ORDER BY revision LIMIT 1)) END,
			(SELECT max(successor) FROM (
				SELECT successor, sum(size) OVER (ORDER BY successor DESC) AS total FROM coracle_replaced WHERE successor > $1 AND $4::bigint > 0
			) sums WHERE total > $4))`,
		position.Compacted, position.Revision, store.Nanoseconds(retention.WatchSince), retention.WatchBytes)
	if err == nil && start > position.Compacted {
		err = s.exec(ctx, `UPDATE coracle_position SET compacted = greatest(compacted, $1)`, start)
	}
	if err != nil {
		return err
	}
	return store.Trim(ctx, shelf{s}, position.Compacted, start, retention)
}

func (s *Store) exec(ctx context.Context, sql string, args ...any) error {
	return s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		_, err := s.pool.Exec(ctx, sql, args...)
		return err
	})
}

// shelf shows the store to store.Trim.
type shelf struct{ *Store }

func (s shelf) Replacements(ctx context.Context, after, through int64, limit int) ([]store.Replacement, error) {
	return query(ctx, s.Store, func(rows pgx.Rows) ([]store.Replacement, error) {
		return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r store.Replacement, err error) {
			var nanoseconds int64
			err = row.Scan(&r.Successor, &r.Revision, &r.Resource, &nanoseconds, &r.Size, &r.Deleted)
			r.Time = time.Unix(0, nanoseconds)
			return r, err
		})
	}, `SELECT * FROM coracle_replaced WHERE successor > $1 AND successor <= $2 ORDER BY successor LIMIT $3`, after, through, limit)
}

func (s shelf) Drop(ctx context.Context, replacements []store.Replacement, forgotten time.Time) error {
	var successors, records []int64
	for _, r := range replacements {
		successors, records = append(successors, r.Successor), append(records, r.Revision)
		if r.Deleted {
			records = append(records, r.Successor)
		}
	}
	return s.exec(ctx, `
		WITH dropped AS (DELETE FROM coracle_replaced WHERE successor = ANY ($1) RETURNING size), records AS (DELETE FROM coracle_log WHERE revision = ANY ($2))
		UPDATE coracle_position SET kept = kept - (SELECT coalesce(sum(size), 0) FROM dropped), forgotten = greatest(forgotten, $3)`,
		successors, records, store.Nanoseconds(forgotten))
}
