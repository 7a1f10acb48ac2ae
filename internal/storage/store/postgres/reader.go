package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// stepBytes bounds the values that a migration, a copy or a check reads or writes at once.
const stepBytes = 4 << 20

// isCorrupt reports whether the database has met a broken page, index or compressed value.
func isCorrupt(err error) bool {
	const dataCorrupted, indexCorrupted = "XX001", "XX002"
	refused := refusal(err)
	return refused != nil && (refused.Code == dataCorrupted || refused.Code == indexCorrupted)
}

// reader reads a store of either format, around any damage. Its transaction must see one state of the
// store, and is free for other statements whenever the reader calls back.
type reader struct {
	tx     pgx.Tx
	layout layout
	codec  *store.Codec
}

// listed is a record as the tables beside the log know it.
type listed struct {
	store.Row
	size int64
}

// content returns all that the store holds. explain is applied to the errors of its rows.
func (r reader) content(ctx context.Context, explain func(error) error) (store.Content, error) {
	content := store.Content{Format: r.layout.format, Secrets: map[string][]byte{}}
	var format int
	var forgotten int64
	var batch pgx.Batch
	batch.Queue(`SELECT format, latest, window_start, floor, replaced_bytes, forgotten FROM ` + r.layout.position + ` p`).
		QueryRow(scanInto(&format, &content.Position.Revision, &content.Position.Compacted, &content.Floor,
			&content.Reach.Bytes, &forgotten))
	batch.Queue(`SELECT name, encoding, value FROM ` + r.layout.keys + ` k`).Query(func(rows pgx.Rows) error {
		var name string
		var encoding int16
		var value []byte
		_, err := pgx.ForEachRow(rows, []any{&name, &encoding, &value}, func() (err error) {
			content.Secrets[name], err = r.codec.ExportCredential(name, store.Encoding(encoding), value)
			return err
		})
		return err
	})
	if r.layout.format > 1 {
		queueFloorsAndAbandoned(&batch, &content)
	}
	if err := r.tx.SendBatch(ctx, &batch).Close(); err != nil {
		return content, err
	}
	if format != r.layout.format {
		return content, tooNew(format)
	}
	content.Reach.Forgotten = store.TimeAt(forgotten)
	content.Rows = func(yield func(store.Row, error) bool) {
		stopped := errors.New("the caller has stopped")
		err := r.visit(ctx, func(row *store.Row) error {
			if !yield(*row, nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(store.Row{}, explain(err))
		}
	}
	return content, nil
}

func queueFloorsAndAbandoned(batch *pgx.Batch, content *store.Content) {
	content.Floors = queueKnownFloors(batch)
	batch.Queue(`SELECT uid, cause FROM coracle_abandoned a WHERE ` + isOwner("a.uid") + ` ORDER BY uid`).
		Query(collectInto(&content.Abandoned, scanRemoval))
}

// visit visits the retained records in order. It does not scan the log, which would end at the first record that
// cannot be read. The other tables list them all: each is current, has been replaced, or is the delete that replaced one.
func (r reader) visit(ctx context.Context, visit func(*store.Row) error) error {
	tags := func(kind string) string {
		return `ARRAY(SELECT value FROM ` + r.layout.tags + ` t WHERE revision = l.revision AND kind = ` + kind + ` AND current)`
	}
	_, err := r.tx.Exec(ctx, `
		DECLARE listing NO SCROLL CURSOR FOR
		SELECT l.*, coalesce(r.revision, 0), coalesce(r.size, 0), coalesce(r.deleted, false),
			`+tags(ownerKind)+`, `+tags(claimKind)+`, (`+tags(expiryKind)+`)[1]
		FROM (
			SELECT resource, definition, path, split, revision, true AS current, size, uid, terminating, terms
			FROM `+r.layout.objects+` o
			UNION ALL SELECT resource, definition, '', 0, revision, false, size, '', false, '' FROM `+r.layout.replaced+` r
			UNION ALL SELECT resource, definition, '', 0, successor, false, size, '', false, '' FROM `+r.layout.replaced+` r
			WHERE deleted
			ORDER BY revision
		) l LEFT JOIN LATERAL (
			SELECT revision, size, deleted FROM `+r.layout.replaced+` r WHERE successor = l.revision LIMIT 1
		) r ON true
		ORDER BY l.revision`)
	if err != nil {
		return err
	}
	for {
		// The columns of a FETCH are not those of a prepared statement, so it must not be cached.
		rows, _ := r.tx.Query(ctx, `FETCH 1000 FROM listing`, pgx.QueryExecModeDescribeExec)
		group, err := pgx.CollectRows(rows, scanListed) // it returns the query's error too
		if err != nil {
			return err
		}
		if len(group) == 0 {
			_, err := r.tx.Exec(ctx, `CLOSE listing`)
			return err
		}
		if err := r.salvage(ctx, group, visit); err != nil {
			return err
		}
	}
}

func scanListed(row pgx.CollectableRow) (l listed, err error) {
	var terms, expiry []byte
	var owners, claims [][]byte
	key, err := scanKey(row, &l.Revision, &l.Current, &l.size, text{&l.UID}, &l.Terminating, &terms,
		&l.Replaces.Revision, &l.Replaces.Size, &l.Replaces.Deleted, &owners, &claims, &expiry)
	l.Key, l.Terms = key, store.UnpackTerms(terms)
	l.Owners, l.Claims = sortedStrings(owners), sortedStrings(claims)
	if len(expiry) == binary.Size(int64(0)) {
		l.Expires = store.TimeAt(int64(binary.BigEndian.Uint64(expiry)))
	}
	return l, err
}

func sortedStrings(values [][]byte) (all []string) {
	for _, value := range values {
		all = append(all, string(value))
	}
	slices.Sort(all)
	return all
}

// salvage visits the listed records, read in bounded groups. It halves a group that meets damage, until that is one record.
func (r reader) salvage(ctx context.Context, group []listed, visit func(*store.Row) error) error {
	var size int64
	for i := range group {
		size += group[i].size
	}
	var found map[int64]store.Row
	var err error
	if size <= stepBytes || len(group) == 1 {
		found, err = r.records(ctx, recordColumns, group)
	}
	switch {
	case err != nil && !isCorrupt(err):
		return err
	case len(group) > 1 && (size > stepBytes || err != nil):
		if err := r.salvage(ctx, group[:len(group)/2], visit); err != nil {
			return err
		}
		return r.salvage(ctx, group[len(group)/2:], visit)
	}
	for i := range group {
		row := group[i].Row
		if read, has := found[row.Revision]; has {
			row.Adopt(read)
		} else if err := r.identifyUnreadable(ctx, &row); err != nil {
			return err
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return nil
}

// records reads listed records from the log. A savepoint lets the transaction go on if that meets damage.
func (r reader) records(ctx context.Context, columns string, group []listed) (map[int64]store.Row, error) {
	revisions := make([]int64, len(group))
	for i := range group {
		revisions[i] = group[i].Revision
	}
	var rows []store.Row
	var batch pgx.Batch
	batch.Queue(`SAVEPOINT reading`)
	batch.Queue(`SELECT `+columns+` FROM `+r.layout.log+` l WHERE revision = ANY ($1)`, revisions).
		Query(collectInto(&rows, rowScanner(r.codec)))
	batch.Queue(`RELEASE reading`)
	err := r.tx.SendBatch(ctx, &batch).Close()
	if isCorrupt(err) {
		if _, err := r.tx.Exec(ctx, `ROLLBACK TO reading; RELEASE reading`); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	found := make(map[int64]store.Row, len(rows))
	for _, row := range rows {
		found[row.Revision] = row
	}
	return found, nil
}

// identifyUnreadable marks a row whose record could not be read.
func (r reader) identifyUnreadable(ctx context.Context, row *store.Row) error {
	row.Op, row.Time, row.Damage = store.Updated, time.Unix(0, 0), store.Unreadable
	row.Transaction = row.Revision
	if !row.Current {
		row.Op = store.Deleted // so that a record with no name is never taken for an object
	}
	// Most often only the value is broken, which is stored apart.
	named, err := r.records(ctx, recordHeader+`, 0, ''::bytea`, []listed{{Row: *row}})
	if err != nil && !isCorrupt(err) {
		return err
	}
	if read, has := named[row.Revision]; has {
		read.Damage = store.Unreadable
		row.Adopt(read)
	}
	return nil
}
