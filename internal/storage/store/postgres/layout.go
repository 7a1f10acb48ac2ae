package postgres

import "github.com/coracle/coracle/internal/storage/store"

// layout presents the tables of one format under the same columns, for the reads that work on
// both: those of a migration, a copy and a check. Each field but the first can follow FROM.
type layout struct {
	format int
	// log, objects and replaced have a resource and a definition. checksum is NULL in a format that has none.
	position, log, objects, replaced, tags, keys string
}

func currentLayout() layout {
	named := func(table string) string {
		return `(
			SELECT t.*, coalesce(c.resource, '') AS resource, coalesce(c.definition, '') AS definition FROM ` + table + ` t
			LEFT JOIN LATERAL (SELECT * FROM coracle_collections WHERE id = t.collection LIMIT 1) c ON true)`
	}
	return layout{
		format: store.Format, position: "coracle_position", tags: "coracle_tags", keys: "coracle_keys",
		log: named("coracle_log"), objects: named("coracle_objects"), replaced: named("coracle_replaced"),
	}
}

// format1Layout describes the tables of format 1, whose names begin with a prefix.
func format1Layout(prefix string) layout {
	const path = `CASE WHEN namespace = '' THEN name ELSE namespace || '/'::bytea || name END AS path,
		octet_length(namespace) AS split`
	return layout{
		format: 1,
		position: `(
			SELECT format, revision AS latest, compacted AS window_start, 0::bigint AS floor, kept AS replaced_bytes, forgotten
			FROM ` + prefix + `position)`,
		log: `(
			SELECT *, ` + path + `, 0::bigint AS transaction, ''::bytea AS impersonator, ''::bytea AS manager,
				''::bytea AS audit_id, 0::smallint AS encoding, NULL::integer AS checksum
			FROM ` + prefix + `log)`,
		objects:  `(SELECT *, ` + path + `, ''::bytea AS terms FROM ` + prefix + `objects)`,
		replaced: `(SELECT *, ''::text AS definition FROM ` + prefix + `replaced)`,
		tags: `(
			SELECT revision, ` + ownerKind + ` AS kind, owner AS value FROM ` + prefix + `owners
			UNION ALL SELECT revision, ` + claimKind + `, claim FROM ` + prefix + `claims
			UNION ALL SELECT revision, ` + expiryKind + `, int8send(expires) FROM ` + prefix + `objects WHERE expires > 0)`,
		keys: `(SELECT *, 0::smallint AS encoding FROM ` + prefix + `secrets)`,
	}
}
