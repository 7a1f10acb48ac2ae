package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, stretch store.Stretch) ([]store.Header, error) {
	direction := "ASC"
	if stretch.Backward {
		direction = "DESC"
	}
	revisions := bounded(`
		SELECT revision,
			octet_length(path) + octet_length(username) + octet_length(impersonator) + octet_length(manager) AS size
		FROM coracle_log WHERE revision > $1 AND revision <= $2 ORDER BY revision `+direction+` LIMIT $3`, direction)
	return query(ctx, s, scanHeader, `
		SELECT revision, transaction, resource, definition, path, split, op, time, uid, terminating,
			username, impersonator, manager, audit_id, verb, cause,
			coalesce((SELECT r.revision FROM coracle_replaced r WHERE successor = l.revision), 0)
		FROM `+s.layout.log+` l WHERE revision = ANY (ARRAY(`+revisions+`)) ORDER BY revision `+direction,
		stretch.After, stretch.Through, stretch.Limit)
}

func scanHeader(row pgx.CollectableRow) (h store.Header, err error) {
	var path string
	var split int32
	var nanoseconds int64
	err = row.Scan(&h.Revision, &h.Transaction, &h.Resource, &h.Definition, text{&path}, &split, (*int)(&h.Op),
		&nanoseconds, text{&h.UID}, &h.Terminating, text{&h.User}, text{&h.Impersonator}, text{&h.Manager},
		text{&h.AuditID}, &h.Verb, &h.Cause, &h.Replaces)
	h.Namespace, h.Name = splitPath(path, split)
	h.Time = time.Unix(0, nanoseconds)
	return h, err
}

// Records implements store.Store.
func (s *Store) Records(ctx context.Context, revisions []int64) ([]store.Record, error) {
	records, err := query(ctx, s, s.scanRecord, s.recordsAt(bounded(`
		SELECT revision, octet_length(value) AS size FROM coracle_log WHERE revision = ANY ($1)`, "ASC")), revisions)
	store.LogDamage(s.log, records)
	return records, err
}
