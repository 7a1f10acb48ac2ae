package sqlite

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// Position implements store.Store. For the file's only writer it takes no query.
// It fails while a commit is in doubt, and so does every request, as each begins by asking for the position.
func (s *Store) Position(ctx context.Context) (store.Position, error) {
	if err := s.writer.confirm(ctx); err != nil {
		return store.Position{}, s.explain(err)
	}
	return *s.position.Load(), nil
}

// Heard implements store.Store.
func (s *Store) Heard() int64 { return s.position.Load().Revision }

// Changed implements store.Store.
func (s *Store) Changed() <-chan struct{} { return s.changed.Next() }

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, collection store.Collection) (records []store.Record, revision int64, err error) {
	err = s.snapshot(ctx, func(tx *sql.Tx, position store.Position) (err error) {
		revision = position.Revision
		// The checksum does not cover the key. A record that is missing, or is another object's, gives NULLs, which fail the scan.
		var scanErr error
		records, err = readRows(ctx, tx, func(rows *sql.Rows) (record store.Record, _ error) {
			record, _, scanErr = scanRecord(rows)
			return record, scanErr
		}, `SELECT log.* FROM objects LEFT JOIN log ON log.revision = objects.revision AND `+sameObject+`
			WHERE objects.resource = ? AND objects.definition = ?`, collection.Resource, collection.Definition)
		if scanErr != nil || isCorrupt(err) {
			records, err = loadAroundDamage(ctx, tx, collection)
		}
		return err
	})
	store.LogLost(s.log, records)
	return records, revision, err
}

// Collections implements store.Store.
func (s *Store) Collections(ctx context.Context) ([]store.Collection, error) {
	collections, err := readRows(ctx, s.reads, func(rows *sql.Rows) (c store.Collection, err error) {
		err = rows.Scan(&c.Resource, &c.Definition)
		return c, err
	}, `SELECT DISTINCT resource, definition FROM objects`)
	return collections, s.explain(err)
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, filter store.Filter) ([]store.Key, error) {
	switch {
	case filter.Owner != "":
		return s.readKeys(ctx, selectKeys+`owners JOIN log USING (revision) WHERE owner = ?`, filter.Owner)
	case filter.Owned:
		return s.readKeys(ctx, selectKeys+`log WHERE revision IN (SELECT revision FROM owners)`)
	case filter.Namespace != "":
		return s.readKeys(ctx, selectKeys+`objects WHERE namespace != '' AND namespace = ?`, filter.Namespace)
	case filter.Terminating:
		return s.readKeys(ctx, selectKeys+`objects WHERE terminating`)
	default:
		return s.readKeys(ctx, selectKeys+`objects WHERE expires <= ?`, filter.ExpiredAt.UnixNano())
	}
}

// Owners implements store.Store.
func (s *Store) Owners(ctx context.Context, uids []string) ([]string, error) {
	// JSON is SQLite's way to take a list, and hex carries any bytes through it.
	list := []byte{'['}
	for _, uid := range uids {
		list = append(hex.AppendEncode(append(list, '"'), []byte(uid)), '"', ',')
	}
	owners, err := readRows(ctx, s.reads, func(rows *sql.Rows) (uid string, err error) {
		err = rows.Scan(&uid)
		return uid, err
	}, `SELECT uid FROM (SELECT CAST(unhex(value) AS TEXT) AS uid FROM json_each(?)) WHERE EXISTS (SELECT 1 FROM owners WHERE owner = uid)`,
		strings.TrimSuffix(string(list), ",")+"]")
	return owners, s.explain(err)
}

// Claimants implements store.Store.
func (s *Store) Claimants(ctx context.Context, claims ...string) (map[string]store.Key, error) {
	holders := map[string]store.Key{}
	return holders, s.snapshot(ctx, func(tx *sql.Tx, _ store.Position) error {
		for _, claim := range claims {
			var key store.Key
			err := tx.QueryRowContext(ctx, selectClaimant, claim).Scan(&key.Resource, &key.Definition, &key.Namespace, &key.Name)
			if err == nil {
				holders[claim] = key
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
}

const (
	selectKeys     = `SELECT resource, definition, namespace, name FROM `
	selectClaimant = selectKeys + `claims JOIN log USING (revision) WHERE claim = ?`
)

func (s *Store) readKeys(ctx context.Context, query string, args ...any) ([]store.Key, error) {
	keys, err := readRows(ctx, s.reads, scanKey, query, args...)
	return keys, s.explain(err)
}

func scanKey(rows *sql.Rows) (k store.Key, err error) {
	err = rows.Scan(&k.Resource, &k.Definition, &k.Namespace, &k.Name)
	return k, err
}

// Reach implements store.Store.
func (s *Store) Reach(ctx context.Context) (store.Reach, error) {
	reach, err := readReach(ctx, s.reads)
	return reach, s.explain(err)
}

func readReach(ctx context.Context, from querier) (reach store.Reach, err error) {
	var forgotten int64
	err = from.QueryRowContext(ctx, `SELECT kept, forgotten FROM position`).Scan(&reach.Bytes, &forgotten)
	reach.Forgotten = store.TimeAt(forgotten)
	return reach, err
}

// snapshot runs read on one state of the database.
func (s *Store) snapshot(ctx context.Context, read func(*sql.Tx, store.Position) error) error {
	tx, err := s.reads.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }() // nothing was written
	position, err := readPosition(ctx, tx)
	if err == nil {
		err = read(tx, position)
	}
	return s.explain(err)
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func readPosition(ctx context.Context, from querier) (position store.Position, err error) {
	err = from.QueryRowContext(ctx, `SELECT revision, compacted FROM position`).Scan(&position.Revision, &position.Compacted)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: its revision is missing", ErrDamaged)
	}
	return position, err
}

func readRecords(ctx context.Context, from querier, query string, args ...any) ([]store.Record, error) {
	return readRows(ctx, from, func(rows *sql.Rows) (store.Record, error) {
		record, _, err := scanRecord(rows)
		return record, err
	}, query, args...)
}

// scanRecord reads the columns of the log, and then any more into targets. It returns a damaged value apart from its record.
func scanRecord(rows *sql.Rows, targets ...any) (r store.Record, remains []byte, err error) {
	var nanoseconds, sum int64
	err = rows.Scan(append([]any{&r.Revision, &r.Resource, &r.Definition, &r.Namespace, &r.Name, &r.Op, &nanoseconds,
		&r.UID, &r.Schema, &r.Terminating, &r.User, &r.Verb, &r.Cause, &sum, &r.Value}, targets...)...)
	r.Time = time.Unix(0, nanoseconds)
	damage := store.Sound
	if sum != checksum(r.Value) {
		damage = store.BadChecksum
	}
	remains = r.Withhold(damage)
	return r, remains, err
}

func readRows[T any](ctx context.Context, from querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	for one, err := range eachRow(ctx, from, scan, query, args...) {
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

// eachRow yields the rows of a query, and stops at an error.
func eachRow[T any](
	ctx context.Context, from querier, scan func(*sql.Rows) (T, error), query string, args ...any,
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := from.QueryContext(ctx, query, args...)
		if err != nil {
			yield(none, err)
			return
		}
		defer func() { _ = rows.Close() }() // rows.Err has the verdict
		for rows.Next() {
			if one, err := scan(rows); !yield(one, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, err)
		}
	}
}
