package postgres

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/coracle/coracle/internal/storage/store"
)

// Each type here gathers rows as one array for each column, so that one statement writes any number of them.
// No statement joins a table to its arrays, as a plan that was made for an empty table could then scan a full one.

type byteas = pgtype.FlatArray[[]byte]

// objectID is the primary key of a current object.
type objectID struct {
	collection int32
	key        []byte
}

type logColumns struct {
	revision, transaction, replaces, time, schema                   []int64
	collection, split, checksum                                     []int32
	op, encoding                                                    []int16
	terminating                                                     pgtype.FlatArray[bool]
	key, path, uid, username, impersonator, manager, auditID, value byteas
	verb, cause                                                     []string
}

func (c *logColumns) add(id objectID, r *store.Row) {
	value, sum := r.StoredValue(), checksum(r.Value)
	if r.Damage != store.Sound {
		// A damaged record keeps its bytes, under a checksum that they fail, until a repair sets them aside.
		value, sum = append([]byte{}, r.Remains...), ^checksum(r.Remains)
	}
	c.revision = append(c.revision, r.Revision)
	c.transaction = append(c.transaction, r.Transaction)
	c.replaces = append(c.replaces, r.Replaces.Revision)
	c.time = append(c.time, r.Time.UnixNano())
	c.schema = append(c.schema, r.Schema)
	c.collection = append(c.collection, id.collection)
	c.split = append(c.split, int32(len(r.Namespace)))
	c.checksum = append(c.checksum, sum)
	c.op = append(c.op, int16(r.Op))
	c.encoding = append(c.encoding, encodingOf(value))
	c.terminating = append(c.terminating, r.Terminating)
	c.key = append(c.key, id.key)
	c.path = append(c.path, []byte(pathOf(r.Key)))
	c.uid = append(c.uid, []byte(r.UID))
	c.username = append(c.username, []byte(r.User))
	c.impersonator = append(c.impersonator, []byte(r.Impersonator))
	c.manager = append(c.manager, []byte(r.Manager))
	c.auditID = append(c.auditID, []byte(r.AuditID))
	c.verb = append(c.verb, r.Verb)
	c.cause = append(c.cause, r.Cause)
	c.value = append(c.value, value)
}

const insertLog = `
	INSERT INTO coracle_log (revision, transaction, replaces, time, schema, collection, split, checksum, op, terminating,
		key, path, uid, username, impersonator, manager, audit_id, verb, cause, value, encoding)
	SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]),
		unnest($6::integer[]), unnest($7::integer[]), unnest($8::integer[]), unnest($9::smallint[]), unnest($10::boolean[]),
		unnest($11::bytea[]), unnest($12::bytea[]), unnest($13::bytea[]), unnest($14::bytea[]), unnest($15::bytea[]),
		unnest($16::bytea[]), unnest($17::bytea[]), unnest($18::text[]), unnest($19::text[]), unnest($20::bytea[]),
		unnest($21::smallint[])`

func (c *logColumns) arguments() []any {
	return []any{
		c.revision, c.transaction, c.replaces, c.time, c.schema, c.collection, c.split, c.checksum, c.op, c.terminating,
		c.key, c.path, c.uid, c.username, c.impersonator, c.manager, c.auditID, c.verb, c.cause, c.value, c.encoding,
	}
}

type replacedColumns struct {
	successor, revision, time, size []int64
	collection                      []int32
	deleted                         pgtype.FlatArray[bool]
}

func (c *replacedColumns) add(collection int32, r *store.Row) {
	c.successor = append(c.successor, r.Revision)
	c.revision = append(c.revision, r.Replaces.Revision)
	c.time = append(c.time, r.Time.UnixNano())
	c.size = append(c.size, r.Replaces.Size)
	c.collection = append(c.collection, collection)
	c.deleted = append(c.deleted, r.Replaces.Deleted)
}

const insertReplaced = `
	INSERT INTO coracle_replaced
	SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]),
		unnest($5::integer[]), unnest($6::boolean[])`

func (c *replacedColumns) arguments() []any {
	return []any{c.successor, c.revision, c.time, c.size, c.collection, c.deleted}
}

type objectColumns struct {
	revision, size        []int64
	collection, split     []int32
	terminating           pgtype.FlatArray[bool]
	key, path, uid, terms byteas
}

func (c *objectColumns) add(id objectID, r *store.Row) {
	c.revision = append(c.revision, r.Revision)
	c.size = append(c.size, storedSize(r))
	c.collection = append(c.collection, id.collection)
	c.split = append(c.split, int32(len(r.Namespace)))
	c.terminating = append(c.terminating, r.Terminating)
	c.key = append(c.key, id.key)
	c.path = append(c.path, []byte(pathOf(r.Key)))
	c.uid = append(c.uid, []byte(r.UID))
	c.terms = append(c.terms, store.PackTerms(r.Terms))
}

func storedSize(r *store.Row) int64 { return int64(r.ValueSize() + len(r.Remains)) }

const (
	insertObjects = `
		INSERT INTO coracle_objects
		SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::integer[]), unnest($4::integer[]), unnest($5::boolean[]),
			unnest($6::bytea[]), unnest($7::bytea[]), unnest($8::bytea[]), unnest($9::bytea[])`
	updateObjects = insertObjects + `
		ON CONFLICT (collection, key) DO UPDATE SET revision = excluded.revision, size = excluded.size,
			terminating = excluded.terminating, uid = excluded.uid, terms = excluded.terms`
)

func (c *objectColumns) arguments() []any {
	return []any{c.revision, c.size, c.collection, c.split, c.terminating, c.key, c.path, c.uid, c.terms}
}

type idColumns struct {
	collection []int32
	key        byteas
}

func (c *idColumns) add(id objectID) {
	c.collection = append(c.collection, id.collection)
	c.key = append(c.key, id.key)
}

const deleteObjects = `
	DELETE FROM coracle_objects WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM coracle_objects WHERE collection = gone.collection AND key = gone.key)
		FROM unnest($1::integer[], $2::bytea[]) gone (collection, key)))`

func (c *idColumns) arguments() []any { return []any{c.collection, c.key} }

type termColumns struct {
	objects idColumns
	term    byteas
}

func (c *termColumns) add(id objectID, term string) {
	c.objects.add(id)
	c.term = append(c.term, keyOf(term))
}

const (
	insertTerms = `
		INSERT INTO coracle_terms (collection, key, term)
		SELECT unnest($1::integer[]), unnest($2::bytea[]), unnest($3::bytea[])`
	deleteTerms = `
		DELETE FROM coracle_terms WHERE ctid = ANY (ARRAY(
			SELECT (SELECT ctid FROM coracle_terms WHERE collection = gone.collection AND term = gone.term AND key = gone.key)
			FROM unnest($1::integer[], $2::bytea[], $3::bytea[]) gone (collection, key, term)))`
)

func (c *termColumns) arguments() []any { return append(c.objects.arguments(), c.term) }

// The kinds of tag, as SQL. The values are stored.
const (
	ownerKind       = "1"
	claimKind       = "2"
	terminatingKind = "3"
	expiryKind      = "4"
)

type tagColumns struct {
	objects    idColumns
	revision   []int64
	kind       []string
	tag, value byteas
}

func (c *tagColumns) add(id objectID, revision int64, kind string, values ...string) {
	for _, value := range distinct(values) {
		c.objects.add(id)
		c.revision = append(c.revision, revision)
		c.kind = append(c.kind, kind)
		c.tag = append(c.tag, keyOf(value))
		c.value = append(c.value, []byte(value))
	}
}

// expiryTag returns a time in a form that sorts as times do.
func expiryTag(nanoseconds int64) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(max(nanoseconds, 0)))
}

const insertTags = `
	INSERT INTO coracle_tags (collection, key, revision, kind, tag, value)
	SELECT unnest($1::integer[]), unnest($2::bytea[]), unnest($3::bigint[]), unnest($4::text[])::smallint,
		unnest($5::bytea[]), unnest($6::bytea[])`

func (c *tagColumns) arguments() []any {
	return append(c.objects.arguments(), c.revision, c.kind, c.tag, c.value)
}

// queueUnlessEmpty queues a statement unless it has no rows to write.
func queueUnlessEmpty(batch *pgx.Batch, rows int, sql string, args ...any) {
	if rows > 0 {
		batch.Queue(sql, args...)
	}
}
