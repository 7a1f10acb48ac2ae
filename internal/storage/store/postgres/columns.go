package postgres

import (
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

// insertRows stores any number of rows, and takes the objects that they replace out of the current ones.
const insertRows = `
	WITH r AS (
		SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bytea[], $5::bytea[], $6::bigint[], $7::bigint[], $8::bytea[], $9::bigint[],
			$10::boolean[], $11::bytea[], $12::text[], $13::text[], $14::bytea[], $15::bigint[], $16::bigint[], $17::boolean[], $18::bigint[])
		AS r (revision, resource, definition, namespace, name, op, time, uid, schema, terminating, username, verb, cause, value, replaces, size, current, expires)
	),
	old_objects AS (DELETE FROM coracle_objects WHERE revision = ANY ($19::bigint[])),
	old_owners AS (DELETE FROM coracle_owners WHERE revision = ANY ($19)),
	old_claims AS (DELETE FROM coracle_claims WHERE revision = ANY ($19)),
	new_owners AS (INSERT INTO coracle_owners SELECT * FROM unnest($20::bigint[], $21::bytea[])),
	new_claims AS (INSERT INTO coracle_claims SELECT * FROM unnest($22::bigint[], $23::bytea[])),
	new_objects AS (
		INSERT INTO coracle_objects SELECT revision, resource, definition, namespace, name, uid, terminating, length(value), expires FROM r WHERE current
	),
	new_replaced AS (INSERT INTO coracle_replaced SELECT revision, replaces, resource, time, size, op = 3 FROM r WHERE replaces > 0)
	INSERT INTO coracle_log SELECT revision, resource, definition, namespace, name, op, time, uid, schema, terminating, username, verb, cause, value FROM r`

type keyColumns struct {
	resource, definition []string
	namespace, name      [][]byte
}

func (c *keyColumns) add(key store.Key) {
	c.resource, c.definition = append(c.resource, key.Resource), append(c.definition, key.Definition)
	c.namespace, c.name = append(c.namespace, []byte(key.Namespace)), append(c.name, []byte(key.Name))
}

// tagColumns are owners or claims.
type tagColumns struct {
	revision []int64
	value    [][]byte
}

func (c *tagColumns) add(revision int64, values []string) {
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		c.revision, c.value = append(c.revision, revision), append(c.value, []byte(value))
	}
}

// columns are the arguments of insertRows.
type columns struct {
	keyColumns
	revision, op, time, schema, replaces, size, expires []int64
	uid, username, value                                [][]byte
	verb, cause                                         []string
	terminating, current                                []bool

	vacated        []int64
	owners, claims tagColumns
}

func columnsOfWrites(writes []store.Write) *columns {
	replaced := make(map[int64]bool, len(writes))
	c := &columns{}
	for i := range writes {
		if old := writes[i].Replaces.Revision; old != 0 {
			replaced[old], c.vacated = true, append(c.vacated, old)
		}
	}
	for i := range writes {
		// The statement cannot delete what it inserts, so what this commit itself replaces never becomes current.
		row := writes[i].Row()
		row.Current = row.Current && !replaced[row.Revision]
		c.addRow(&row)
	}
	return c
}

func (c *columns) addRow(r *store.Row) {
	c.add(r.Key)
	c.revision, c.op, c.time = append(c.revision, r.Revision), append(c.op, int64(r.Op)), append(c.time, r.Time.UnixNano())
	c.uid, c.schema, c.terminating = append(c.uid, []byte(r.UID)), append(c.schema, r.Schema), append(c.terminating, r.Terminating)
	c.username, c.verb, c.cause = append(c.username, []byte(r.User)), append(c.verb, r.Verb), append(c.cause, r.Cause)
	c.value = append(c.value, r.StoredValue())
	c.replaces, c.size = append(c.replaces, r.Replaces.Revision), append(c.size, r.Replaces.Size)
	c.current, c.expires = append(c.current, r.Current), append(c.expires, store.Nanoseconds(r.Expires))
	if r.Current {
		c.owners.add(r.Revision, r.Owners)
		c.claims.add(r.Revision, r.Claims)
	}
}

func (c *columns) arguments() []any {
	return []any{
		c.revision, c.resource, c.definition, c.namespace, c.name, c.op, c.time, c.uid, c.schema, c.terminating, c.username, c.verb, c.cause, c.value,
		c.replaces, c.size, c.current, c.expires, c.vacated, c.owners.revision, c.owners.value, c.claims.revision, c.claims.value,
	}
}

func allBytes(texts []string) [][]byte {
	all := make([][]byte, len(texts))
	for i, each := range texts {
		all[i] = []byte(each)
	}
	return all
}

// text scans a bytea into a string.
type text struct{ into *string }

// ScanBytes implements pgtype.BytesScanner.
func (t text) ScanBytes(data []byte) error {
	*t.into = string(data)
	return nil
}
