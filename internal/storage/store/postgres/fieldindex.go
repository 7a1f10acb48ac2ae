package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

const selectEntries = `SELECT key, value FROM coracle_field_entries
	WHERE field_index = (SELECT id FROM coracle_field_indexes WHERE name = $1)`

func scanEntry(row pgx.CollectableRow) (entry store.Entry, err error) {
	err = row.Scan(text{&entry.Key}, text{&entry.Value})
	return entry, err
}

// queryMap reads rows of two columns as keys and values.
func (s *Store) queryMap(ctx context.Context, sql string, args ...any) (map[string]string, error) {
	entries, err := query(ctx, s, scanEntry, sql, args...)
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		values[entry.Key] = entry.Value
	}
	return values, err
}

// IndexStates implements store.FieldIndexes.
func (s *Store) IndexStates(ctx context.Context) (map[string]string, error) {
	if s.layout.format == 1 {
		return map[string]string{}, nil // that format, which only a check or a copy reads, has no such indexes
	}
	return s.queryMap(ctx, `SELECT name, state FROM coracle_field_indexes ORDER BY name`)
}

// RangeEntries implements store.FieldIndexes. One statement reads the state and the entries, so they share a snapshot.
func (s *Store) RangeEntries(ctx context.Context, wanted store.EntryRange) (string, []store.Entry, error) {
	order := ` ORDER BY key`
	if wanted.Reverse {
		order += ` DESC`
	}
	found, err := query(ctx, s, scanEntry, `
		SELECT key, value FROM (
			SELECT ''::bytea AS key, state AS value FROM coracle_field_indexes WHERE name = $1
			UNION ALL (`+selectEntries+` AND key >= $2 AND key < $3`+order+` LIMIT $4)
		) found`+order, []byte(wanted.Index), []byte(wanted.From), []byte(wanted.To), wanted.Limit)
	switch last := len(found) - 1; {
	case last < 0:
		return "", nil, err
	case wanted.Reverse:
		return found[last].Value, found[:last], nil
	default:
		return found[0].Value, found[1:], nil
	}
}

// GetEntries implements store.FieldIndexes.
func (s *Store) GetEntries(ctx context.Context, index string, keys []string) (map[string]string, error) {
	// The lateral join keeps the planner from reading the whole index, as it would plan to while that is small.
	return s.queryMap(ctx, `
		SELECT found.* FROM unnest($2::bytea[]) wanted, LATERAL (`+selectEntries+` AND key = wanted LIMIT 1) found`,
		[]byte(index), asBytes(keys))
}

func asBytes(texts []string) [][]byte {
	converted := make([][]byte, len(texts))
	for i, each := range texts {
		converted[i] = []byte(each)
	}
	return converted
}

// The statements of EditIndex. Each counts the indexes that it has changed.
const (
	hasFormat = ` EXISTS (SELECT FROM coracle_position WHERE format = $1)`

	createIndex = `
		WITH created AS (
			INSERT INTO coracle_field_indexes
			SELECT (SELECT coalesce(max(id), 0) + 1 FROM coracle_field_indexes), $2, $3 WHERE` + hasFormat + `
			ON CONFLICT DO NOTHING RETURNING id
		)
		SELECT count(*) FROM created`

	removeIndex = `
		WITH removed AS (DELETE FROM coracle_field_indexes WHERE name = $2 AND state = $3 AND` + hasFormat + ` RETURNING id),
		emptied AS (DELETE FROM coracle_field_entries WHERE field_index = (SELECT id FROM removed))
		SELECT count(*) FROM removed`

	updateIndex = `
		WITH updated AS (
			UPDATE coracle_field_indexes SET state = $4 WHERE name = $2 AND state = $3 AND` + hasFormat + ` RETURNING id
		), deleted AS (
			DELETE FROM coracle_field_entries WHERE field_index = (SELECT id FROM updated) AND key = ANY ($5)
		), put AS (
			INSERT INTO coracle_field_entries
			SELECT id, key, value FROM updated, unnest($6::bytea[], $7::bytea[]) entries (key, value)
			ON CONFLICT (field_index, key) DO UPDATE SET value = excluded.value
		)
		SELECT count(*) FROM updated`
)

// EditIndex implements store.FieldIndexes. But for a create, it locks the index's row and not the log, so commits go on meanwhile.
func (s *Store) EditIndex(ctx context.Context, edit store.IndexEdit) error {
	sql, args := updateIndex, []any{store.Format, []byte(edit.Index)}
	switch {
	case edit.State == "":
		sql, args = removeIndex, append(args, []byte(edit.Expect))
	case edit.Expect == "":
		return s.createUnlessSealed(ctx, edit)
	default:
		keys, values := make([][]byte, len(edit.Put)), make([][]byte, len(edit.Put))
		for i, entry := range edit.Put {
			keys[i], values[i] = []byte(entry.Key), []byte(entry.Value)
		}
		args = append(args, []byte(edit.Expect), []byte(edit.State), asBytes(edit.Delete), keys, values)
	}
	var changed int64
	err := s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		return s.pool.QueryRow(ctx, sql, args...).Scan(&changed)
	})
	if err == nil && changed == 0 {
		return store.ErrConflict
	}
	return err
}
