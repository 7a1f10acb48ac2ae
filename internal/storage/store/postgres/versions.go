package postgres

import (
	"fmt"

	"github.com/coracle/coracle/internal/storage/store"
)

// The queries here select versions: the objects of one collection as they were at a revision, without their
// values. Their first three arguments are the collection's resource and definition, and the revision.

const (
	// objectVersion and logVersion give a version's columns from coracle_objects and from coracle_log.
	objectVersion = `revision, key, path, split, uid, terminating, size`
	logVersion    = `revision, key, path, split, uid, terminating, octet_length(value)::bigint AS size`

	// lastRevision is above all revisions.
	lastRevision = `9223372036854775807`

	// recentChanges is how many changes to a collection a range undoes, before it walks the log instead.
	recentChanges = `4000`
	// A walk ignores terms. So a range undoes up to rareChanges if one of its terms has at most rareObjects.
	rareChanges, rareObjects = `200000`, `2000`
)

// versionByKey selects the object with a key. One that is not current at its revision must have a later record.
func versionByKey(key string) string {
	return `
		(SELECT ` + objectVersion + ` FROM coracle_objects
			WHERE collection = ` + collectionID + ` AND key = ` + key + ` AND revision <= $3)
		UNION ALL (
			SELECT ` + objectVersion + `
			FROM (SELECT op, ` + logVersion + ` FROM ` + versionsOf(collectionID, key, "$3") + ` LIMIT 1) past
			WHERE op <> 3 AND (SELECT revision FROM ` + versionsOf(collectionID, key, lastRevision) + ` LIMIT 1) > $3
		) LIMIT 1`
}

// versionsAmongKeys selects the objects with the keys $4.
func versionsAmongKeys() string {
	return `SELECT found.* FROM unnest($4::bytea[]) wanted, LATERAL (` + versionByKey("wanted") + `) found`
}

// inKeyRange holds for the keys from $4 and below $5.
const inKeyRange = `key >= $4 AND key < $5`

// unchangedObjects selects the first $6 current objects in the key range that have not changed since the revision.
const unchangedObjects = `(
	SELECT ` + objectVersion + ` FROM coracle_objects
	WHERE collection = ` + collectionID + ` AND ` + inKeyRange + ` AND revision <= $3 ORDER BY key LIMIT $6)`

// termEntries selects the objects in the key range that have a term.
func termEntries(term string) string {
	return `SELECT collection, key FROM coracle_terms
		WHERE collection = ` + collectionID + ` AND term = ` + term + ` AND ` + inKeyRange + ` ORDER BY key`
}

// rarestTerm is an expression for that of the terms $7 whose first page reaches furthest, or has the fewest objects.
func rarestTerm() string {
	return `(SELECT CASE WHEN cardinality($7::bytea[]) = 1 THEN ($7::bytea[])[1] ELSE (
		SELECT candidate FROM unnest($7::bytea[]) candidate
		ORDER BY (SELECT key FROM (` + termEntries("candidate") + ` OFFSET $6 LIMIT 1) last) DESC NULLS FIRST,
			(SELECT count(*) FROM (` + termEntries("candidate") + ` LIMIT $6) first)
		LIMIT 1) END)`
}

// unchangedWithTerms is unchangedObjects for the objects with the rarest term, or with store.Unindexed.
func unchangedWithTerms() string {
	objects := func(term string) string {
		return `(
			SELECT o.* FROM (` + termEntries(term) + `) t, LATERAL (
				SELECT ` + objectVersion + ` FROM coracle_objects WHERE collection = t.collection AND key = t.key LIMIT 1
			) o WHERE o.revision <= $3 ORDER BY t.key LIMIT $6)`
	}
	return `(` + objects(rarestTerm()) + ` UNION ` + objects(`'`+store.Unindexed+`'`) + `)`
}

// atMost returns a condition for whether an ordered query has no more than so many rows.
func atMost(rows, query string) string {
	return `(SELECT true FROM (` + query + ` OFFSET ` + rows + ` LIMIT 1) further) IS NULL`
}

// walk is a recursive query that steps through the log's keys in the key range, and gives each one's last record
// up to the revision. It is evaluated only as far as it is read, and takes one descent of the index for each key.
func walk() string {
	step := func(start string) string {
		return `(
			SELECT op, ` + logVersion + ` FROM coracle_log
			WHERE split >= 0 AND collection = ` + collectionID + ` AND ` + start + ` AND key < $5 AND revision <= $3
			ORDER BY key, revision DESC LIMIT 1)`
	}
	return `WITH RECURSIVE walk AS (
		` + step(`key >= $4`) + ` UNION ALL SELECT next.* FROM walk, LATERAL ` + step(`key > walk.key`) + ` next
	) SELECT ` + objectVersion + ` FROM walk WHERE op <> 3`
}

// versionsByKey selects the first $6 objects in the key range. If the collection has had few changes since
// the revision, they are the unchanged objects and what those changes replaced, so that history costs nothing.
// Otherwise it walks the log, whose cost does not grow with the number of changes.
func versionsByKey(withTerms bool) string {
	since := changesBetween("$3", lastRevision)
	unchanged, recent := unchangedObjects, atMost(recentChanges, `SELECT revision FROM `+since)
	if withTerms {
		unchanged = unchangedWithTerms()
		recent += ` OR (` + atMost(rareObjects, termEntries(rarestTerm())) + `
			AND ` + atMost(rareChanges, `SELECT revision FROM `+since) + `)`
	}
	return `
		WITH age AS MATERIALIZED (SELECT ` + recent + ` AS recent)
		SELECT * FROM ` + unchanged + ` unchanged WHERE (SELECT recent FROM age)
		UNION ALL
		SELECT replaces, key, path, split, coalesce(old.uid, change.uid), coalesce(old.terminating, false), coalesce(old.size, 0)
		FROM (
			SELECT * FROM (SELECT replaces, key, path, split, uid FROM ` + since + ` OFFSET 0) changes
			WHERE replaces BETWEEN 1 AND $3 AND ` + inKeyRange + ` ORDER BY key LIMIT $6
		) change LEFT JOIN LATERAL (
			SELECT uid, terminating, octet_length(value) AS size FROM coracle_log WHERE revision = change.replaces LIMIT 1
		) old ON true
		WHERE (SELECT recent FROM age)
		UNION ALL
		SELECT * FROM (` + walk() + ` LIMIT $6) walked WHERE NOT (SELECT recent FROM age)
		ORDER BY key LIMIT $6`
}

// inPathRange holds for the paths from $6 that have the prefix $7.
const inPathRange = `path >= $6 AND substr(path, 1, octet_length($7::bytea)) = $7`

// versionsByPath selects the first $8 objects in both ranges. It sorts all
// of the key range, so it is for long paths that have the same start.
func versionsByPath() string { return walk() + ` AND ` + inPathRange + ` ORDER BY path LIMIT $8` }

// versionQuery is a query for versions, in the two forms that a read may need.
type versionQuery struct {
	// listing has the columns of a listed record, and withValues those that scanVersions takes.
	listing, withValues string
}

// newVersionQuery cuts off versions, which are in the order of a column, at the second that lies past store.ReadBytes.
func newVersionQuery(versions, order string) versionQuery {
	const columns = `SELECT v.revision, v.path, v.split, v.uid, v.terminating, v.size`
	from := fmt.Sprintf(` FROM (
		SELECT *, sum((size + octet_length(path))::integer)
			OVER (ORDER BY %s ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING) AS earlier
		FROM (%s) versions) v `, order, versions)
	end := fmt.Sprintf(` WHERE coalesce(v.earlier, 0) < %d ORDER BY v.%s`, store.ReadBytes, order)
	return versionQuery{
		listing: columns + from + end,
		withValues: columns + `, coalesce(l.op, 0::smallint), coalesce(l.schema, 0), coalesce(l.cause, ''),
			coalesce(l.encoding, 0::smallint), coalesce(l.checksum, 0), l.username, l.value` + from + `
			LEFT JOIN LATERAL (SELECT * FROM coracle_log WHERE revision = v.revision LIMIT 1) l
				ON l.collection = ` + collectionID + ` AND l.path = v.path AND l.uid = v.uid` + end,
	}
}

// versionQueries are built once for each store.
type versionQueries struct{ one, among, byKey, byTerms, byPath versionQuery }

func newVersionQueries() *versionQueries {
	return &versionQueries{
		one:     newVersionQuery(versionByKey("$4"), "key"),
		among:   newVersionQuery(versionsAmongKeys(), "key"),
		byKey:   newVersionQuery(versionsByKey(false), "key"),
		byTerms: newVersionQuery(versionsByKey(true), "key"),
		byPath:  newVersionQuery(versionsByPath(), "path"),
	}
}
