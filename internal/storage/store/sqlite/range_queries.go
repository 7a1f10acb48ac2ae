package sqlite

// The queries of a range. ?6 is a number of rows.
const (
	inObjects    = ` objects.collection = ?1 AND objects.path >= ?3 AND objects.path < ?4 `
	inTerms      = ` terms.collection = ?1 AND terms.term = ?5 AND terms.path >= ?3 AND terms.path < ?4 `
	inDepartures = ` departures.collection = ?1 AND departures.revision > ?2 AND term = ?5
		AND departures.path >= ?3 AND departures.path < ?4 `

	// These are the revisions that the paths had as of ?2, if they have changed since, or NULL.
	objectThen   = replacedSinceStart + `objects.path` + replacedSinceEnd
	departedThen = replacedSinceStart + `departures.path` + replacedSinceEnd

	// SQLite gives this name to the primary key.
	departuresByPath     = ` departures INDEXED BY sqlite_autoindex_departures_1 `
	departuresByRevision = ` departures INDEXED BY departures_by_revision `

	// A record that is missing, or is another object's, gives NULLs. The pluses keep SQLite off the index by path.
	listedColumns = ` log.revision, op, log.uid, schema, log.terminating, cause, encoding, checksum, value `
	joinRecord    = ` LEFT JOIN log ON log.revision = iif(objects.revision <= ?2, objects.revision, ` + objectThen + `)
		AND +log.collection = ?1 AND +log.path = objects.path AND (log.uid = objects.uid OR objects.revision > ?2) `

	objectRecords = `SELECT objects.path, objects.namespace_size,` + listedColumns + `FROM objects` + joinRecord + `
		WHERE` + inObjects + `AND created <= ?2 ORDER BY objects.path`
	termRecords = `SELECT objects.path, objects.namespace_size,` + listedColumns + `
		FROM terms CROSS JOIN objects ON objects.collection = ?1 AND objects.path = terms.path` + joinRecord + `
		WHERE` + inTerms + `AND created <= ?2 ORDER BY terms.path`
	departedRecords = `SELECT departures.path, namespace_size,` + listedColumns + `FROM` + departuresByPath + `
		LEFT JOIN log ON log.revision = ` + departedThen + ` AND +log.collection = ?1 AND +log.path = departures.path
		WHERE` + inDepartures + `AND coalesce(log.revision, ` + departedThen + `) IS NOT NULL ORDER BY departures.path`

	firstByPath      = ` ORDER BY path LIMIT +?6`
	whereDeparted    = `WHERE` + inDepartures + `AND ` + departedThen + ` IS NOT NULL`
	objectPaths      = `SELECT path FROM objects WHERE` + inObjects + firstByPath
	termPaths        = `SELECT path FROM terms WHERE` + inTerms + firstByPath
	departedPaths    = `SELECT path FROM` + departuresByPath + whereDeparted + firstByPath
	fewDepartedPaths = `SELECT path FROM` + departuresByRevision + whereDeparted + firstByPath
)
