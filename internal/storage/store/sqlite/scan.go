package sqlite

import (
	"context"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, stretch store.Stretch) (headers []store.Header, err error) {
	query := `SELECT log.revision, coalesce(resource, ''), coalesce(definition, ''), path, namespace_size, op, log.time,
			uid, terminating, user, verb, cause, txn, impersonator, manager, audit_id, coalesce(replaced.revision, 0)
		FROM log LEFT JOIN collections ON id = log.collection LEFT JOIN replaced ON successor = log.revision
		WHERE log.revision > ? AND log.revision <= ? ORDER BY log.revision`
	if stretch.Backward {
		query += ` DESC`
	}
	err = s.read(ctx, func(tx *transaction) {
		size := 0
		for r := range tx.rows(query, stretch.After, stretch.Through) {
			header := readHeader(r)
			headers = append(headers, header)
			size += header.Size()
			if len(headers) == stretch.Limit || size >= store.ReadBytes {
				break
			}
		}
	})
	return headers, err
}

func readHeader(r *row) (h store.Header) {
	h.Revision, h.Key = r.integer(), r.key()
	h.Op, h.Time = store.Op(r.integer()), time.Unix(0, r.integer())
	h.UID, h.Terminating = r.text(), r.flag()
	h.User, h.Verb, h.Cause = r.text(), r.text(), r.text()
	h.Transaction = r.integer()
	h.Impersonator, h.Manager, h.AuditID = r.text(), r.text(), r.text()
	h.Replaces = r.integer()
	return h
}

// Records implements store.Store.
func (s *Store) Records(ctx context.Context, revisions []int64) (records []store.Record, err error) {
	err = s.read(ctx, func(tx *transaction) {
		size := 0
		for _, revision := range revisions {
			if size >= store.ReadBytes {
				break
			}
			if read, found := tx.recordAt(s.layout, revision); found {
				records = append(records, read.Record)
				size += len(read.Value)
			}
		}
	})
	return s.logged(records, err)
}
