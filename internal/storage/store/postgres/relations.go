package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// tagged returns the end of a query for the tags of a kind that meet a condition.
func tagged(kind, condition string) string {
	return `coracle_tags WHERE collection > 0 AND kind = ` + kind + ` AND ` + condition
}

// isOwner returns an SQL condition for whether some object has an owner with a key.
// The order keeps the planner on the index by tag.
func isOwner(key string) string {
	return `(SELECT true FROM ` + tagged(ownerKind, `tag = `+key) + ` ORDER BY tag, revision LIMIT 1) IS NOT NULL`
}

// objectOfTag joins a tag t to its object o and its collection c. keyColumns are then those that scanKey takes.
const (
	objectOfTag = `,
		LATERAL (SELECT path, split FROM coracle_objects WHERE collection = t.collection AND key = t.key LIMIT 1) o,
		LATERAL (SELECT resource, definition FROM coracle_collections WHERE id = t.collection LIMIT 1) c`
	keyColumns = `c.resource, c.definition, o.path, o.split`
)

// scanKey reads a resource, a definition, a path and its split, and then any further columns.
func scanKey(row pgx.CollectableRow, further ...any) (key store.Key, err error) {
	var path string
	var split int32
	err = row.Scan(append([]any{&key.Resource, &key.Definition, text{&path}, &split}, further...)...)
	key.Namespace, key.Name = splitPath(path, split)
	return key, err
}

// Search implements store.Relations.
func (s *Store) Search(ctx context.Context, filter store.Filter, after int64, limit int) ([]store.Match, error) {
	// Comparing rows keeps the planner off the primary key, which would read the tags of all kinds.
	withTag := func(kind string) string {
		return `SELECT * FROM ` + tagged(kind, `(tag, revision) > ($3, $1) AND tag <= $3 ORDER BY tag, revision`)
	}
	var tags string
	args := []any{after, limit}
	switch {
	case filter.Owner != "":
		tags, args = withTag(ownerKind), append(args, keyOf(filter.Owner))
	case filter.Terminating:
		tags, args = withTag(terminatingKind), append(args, []byte{})
	case filter.Owned:
		tags = `SELECT DISTINCT ON (revision) * FROM coracle_tags
			WHERE revision > $1 AND kind = ` + ownerKind + ` ORDER BY revision`
	default:
		tags = `SELECT * FROM (SELECT * FROM ` + tagged(expiryKind, `tag <= $3 ORDER BY tag, revision OFFSET 0`) + `) expired
			WHERE revision > $1`
		args = append(args, expiryTag(store.Nanoseconds(filter.ExpiredAt)))
	}
	scan := func(row pgx.CollectableRow) (match store.Match, err error) {
		key, err := scanKey(row, &match.Revision)
		match.Key = key
		return match, err
	}
	return query(ctx, s, scan,
		`SELECT `+keyColumns+`, t.revision FROM (`+tags+` LIMIT $2) t`+objectOfTag+` ORDER BY t.revision`, args...)
}

// Owners implements store.Relations.
func (s *Store) Owners(ctx context.Context, uids []string) ([]string, error) {
	scan := func(row pgx.CollectableRow) (string, error) {
		var place int
		if err := row.Scan(&place); err != nil {
			return "", err
		}
		return uids[place-1], nil
	}
	return query(ctx, s, scan,
		`SELECT i FROM unnest($1::bytea[]) WITH ORDINALITY wanted (uid, i) WHERE `+isOwner("wanted.uid"), keysOf(uids))
}

func scanRemoval(row pgx.CollectableRow) (removal store.Removal, err error) {
	err = row.Scan(text{&removal.UID}, &removal.Cause)
	return removal, err
}

// Abandoned implements store.Relations.
func (s *Store) Abandoned(ctx context.Context, after string, limit int) ([]store.Removal, error) {
	return query(ctx, s, scanRemoval,
		`SELECT uid, cause FROM coracle_abandoned a WHERE uid > $1 AND `+isOwner("a.uid")+` ORDER BY uid LIMIT $2`,
		[]byte(after), limit)
}

func queueClaimants(batch *pgx.Batch, claims []string, into map[string]store.Key) {
	batch.Queue(`
		SELECT `+keyColumns+`, t.value FROM unnest($1::bytea[]) wanted (claim),
		LATERAL (SELECT * FROM `+tagged(claimKind, `tag = wanted.claim`)+` ORDER BY tag, revision LIMIT 1) t`+objectOfTag,
		keysOf(claims),
	).Query(func(rows pgx.Rows) error {
		clear(into)
		for rows.Next() {
			var claim string
			key, err := scanKey(rows, text{&claim})
			if err != nil {
				return err
			}
			into[claim] = key
		}
		return rows.Err()
	})
}

// Claimants implements store.Relations.
func (s *Store) Claimants(ctx context.Context, claims ...string) (map[string]store.Key, error) {
	holders := map[string]store.Key{}
	if err := s.read(ctx, func(batch *pgx.Batch) { queueClaimants(batch, claims, holders) }); err != nil {
		return nil, err
	}
	return holders, nil
}
