package sqlite

import (
	"context"

	"github.com/coracle/coracle/internal/storage/store"
)

// IndexStates implements store.FieldIndexes.
func (s *Store) IndexStates(ctx context.Context) (map[string]string, error) {
	states := map[string]string{}
	if s.layout.format == 1 {
		return states, nil // that format, which only a check or a copy reads, has no such indexes
	}
	err := s.read(ctx, func(tx *transaction) {
		for r := range tx.rows(`SELECT name, state FROM field_indexes`) {
			name := string(r.blob())
			states[name] = string(r.blob())
		}
	})
	return states, err
}

// fieldIndex returns zero values if there is no index of the name.
func (tx *transaction) fieldIndex(name string) (id int64, state string) {
	for r := range tx.rows(`SELECT id, state FROM field_indexes WHERE name = ?`, []byte(name)) {
		return r.integer(), string(r.blob())
	}
	return 0, ""
}

// RangeEntries implements store.FieldIndexes.
func (s *Store) RangeEntries(
	ctx context.Context, wanted store.EntryRange,
) (state string, entries []store.Entry, err error) {
	const inRange = `SELECT key, value FROM field_entries WHERE field_index = ? AND key >= ? AND key < ?`
	query := inRange + ` ORDER BY key LIMIT +?`
	if wanted.Reverse {
		query = inRange + ` ORDER BY key DESC LIMIT +?`
	}
	err = s.read(ctx, func(tx *transaction) {
		var id int64
		id, state = tx.fieldIndex(wanted.Index)
		for r := range tx.rows(query, id, []byte(wanted.From), []byte(wanted.To), int64(wanted.Limit)) {
			entries = append(entries, store.Entry{Key: string(r.blob()), Value: string(r.blob())})
		}
	})
	return state, entries, err
}

// GetEntries implements store.FieldIndexes.
func (s *Store) GetEntries(ctx context.Context, index string, keys []string) (map[string]string, error) {
	values := map[string]string{}
	err := s.read(ctx, func(tx *transaction) {
		id, _ := tx.fieldIndex(index)
		for _, key := range keys {
			for r := range tx.rows(`SELECT value FROM field_entries WHERE field_index = ? AND key = ?`, id, []byte(key)) {
				values[key] = string(r.blob())
			}
		}
	})
	return values, err
}

// EditIndex implements store.FieldIndexes.
func (s *Store) EditIndex(ctx context.Context, edit store.IndexEdit) error {
	var refusal error
	err := s.writer.transact(ctx, func(tx *transaction) {
		id, state := tx.fieldIndex(edit.Index)
		switch {
		case state != edit.Expect:
			refusal = store.ErrConflict
		case edit.State == "":
			tx.exec(`DELETE FROM field_entries WHERE field_index = ?`, id)
			tx.exec(`DELETE FROM field_indexes WHERE id = ?`, id)
		case edit.Expect == "" && s.sealsIndex(tx, edit.Index):
			refusal = store.ErrSealedIndex
		case edit.Expect == "":
			tx.exec(`INSERT INTO field_indexes (name, state) VALUES (?, ?)`, []byte(edit.Index), []byte(edit.State))
		default:
			tx.editEntries(id, edit)
		}
	}, nil)
	if err != nil {
		return s.explain(err)
	}
	return refusal
}

func (tx *transaction) editEntries(id int64, edit store.IndexEdit) {
	tx.exec(`UPDATE OR FAIL field_indexes SET state = ? WHERE id = ?`, []byte(edit.State), id)
	for _, key := range edit.Delete {
		tx.exec(`DELETE FROM field_entries WHERE field_index = ? AND key = ?`, id, []byte(key))
	}
	for _, entry := range edit.Put {
		tx.exec(`INSERT OR REPLACE INTO field_entries VALUES (?, ?, ?)`, id, []byte(entry.Key), []byte(entry.Value))
	}
}
