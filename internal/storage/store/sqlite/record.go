package sqlite

import (
	"hash/crc32"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// encodingOf returns the column encoding for a value as it is stored.
func encodingOf(stored []byte) int64 { return int64(store.EncodingOf(stored)) }

// checksum guards a value, as SQLite checks only the structure of its pages.
func checksum(value []byte) int64 {
	return int64(crc32.Checksum(value, crc32.MakeTable(crc32.Castagnoli)))
}

// place reads a path and its namespace_size into a key.
func (r *row) place(key *store.Key) (path string) {
	path = r.text()
	switch size := r.integer(); {
	case size == 0:
		key.Namespace, key.Name = "", path
	case size > 0 && size < int64(len(path)) && path[size] == '/':
		key.Namespace, key.Name = path[:size], path[size+1:]
	default:
		// Damage has changed one of the two. The path is kept whole, so that the key still leads to its row.
		key.Namespace, key.Name = "", path
	}
	return path
}

// key reads a resource, a definition, a path and its namespace_size.
func (r *row) key() (key store.Key) {
	key.Resource, key.Definition = r.text(), r.text()
	r.place(&key)
	return key
}

// readValue reads the last columns of a record: encoding, checksum and value. It returns a damaged value apart.
func (tx *transaction) readValue(r *row, record *store.Record) (remains []byte) {
	encoding, sum := r.integer(), r.integer()
	record.Value = r.blob()
	if r.forgive() {
		return record.Withhold(store.Unreadable)
	}
	remains, err := tx.codec.Decode(record, store.Encoding(encoding), sum == checksum(record.Value))
	tx.fail(err)
	return remains
}

// readRecord reads the columns of layout.records.
func (tx *transaction) readRecord(r *row) (record store.Record, remains []byte) {
	record.Revision, record.Key = r.integer(), r.key()
	record.Op, record.Time = store.Op(r.integer()), time.Unix(0, r.integer())
	record.UID, record.Schema, record.Terminating = r.text(), r.integer(), r.flag()
	record.User, record.Verb, record.Cause = r.text(), r.text(), r.text()
	record.Transaction = r.integer()
	record.Impersonator, record.Manager, record.AuditID = r.text(), r.text(), r.text()
	remains = tx.readValue(r, &record)
	return record, remains
}

// recordAt returns the record of a revision, and reports whether it could be read. Its value may still be damaged.
func (tx *transaction) recordAt(l *layout, revision int64) (read store.Row, found bool) {
	for r := range tx.rows(l.recordAt, revision) {
		read.Record, read.Remains = tx.readRecord(r)
		found = read.Damage != store.Unreadable
	}
	return read, !tx.forgiveCorruption() && found
}

// salvage reads the record of a row that has only what the other tables know of it. Damage is not an error.
func (tx *transaction) salvage(l *layout, listed *store.Row) {
	if read, found := tx.recordAt(l, listed.Revision); found {
		listed.Adopt(read)
		return
	}
	listed.Op, listed.Time, listed.Damage = store.Updated, time.Unix(0, 0), store.Unreadable
	if listed.Replaces.Deleted {
		listed.Op = store.Deleted
	}
}
