package sqlite

// layout is the SQL in which the formats differ, as far as a check, a copy or a migration has to read them.
// Each format gives the columns of the current one.
type layout struct {
	format int
	// records are the columns for readRecord, from the tables of log. recordAt selects those of one revision.
	records, log, recordAt string
	// key are the columns for row.key, from the tables of listed, which are named objects.
	key, listed string
	// sameObject holds if a row of log is the one that a row of objects refers to.
	sameObject string
	// terms is the column of objects, and replacedResource the resource of a row of replaced.
	terms, replacedResource string
	// position selects revision, compacted, kept, forgotten, floor and time. keys is a table of name, encoding and value.
	position, keys string
}

// The parts of the current format that the other queries share.
const (
	recordColumns = `log.revision, resource, definition, log.path, log.namespace_size, op, log.time, log.uid, schema,
		log.terminating, user, verb, cause, txn, impersonator, manager, audit_id, encoding, checksum, value`
	withCollection  = ` LEFT JOIN collections ON collections.id = log.collection `
	currentRecordAt = `SELECT ` + recordColumns + ` FROM log` + withCollection + `WHERE log.revision = ?`
)

func currentLayout() *layout {
	return &layout{
		format:   2,
		records:  recordColumns,
		log:      `log` + withCollection,
		recordAt: currentRecordAt,
		key:      `resource, definition, objects.path AS path, objects.namespace_size AS namespace_size`,
		listed:   `objects LEFT JOIN collections ON collections.id = objects.collection`,
		sameObject: `(log.collection, log.path, log.namespace_size, log.uid) =
			(objects.collection, objects.path, objects.namespace_size, objects.uid)`,
		terms:            `objects.terms`,
		replacedResource: `(SELECT resource FROM collections WHERE id = replaced.collection)`,
		position:         `SELECT revision, compacted, kept, forgotten, floor, time FROM position`,
		keys:             `keys`,
	}
}

// format1Layout leaves empty what format 1 lacks, for store.Upgrade to derive.
func format1Layout() *layout {
	key := func(table string) string {
		return table + `.resource AS resource, ` + table + `.definition AS definition,
			iif(` + table + `.namespace = '', '', ` + table + `.namespace || '/') || ` + table + `.name AS path,
			octet_length(` + table + `.namespace) AS namespace_size`
	}
	records := `log.revision, ` + key("log") + `, op, log.time, log.uid, schema,
		log.terminating, user, verb, cause, 0, '', '', '', 0, checksum, value`
	return &layout{
		format:   1,
		records:  records,
		log:      `log`,
		recordAt: `SELECT ` + records + ` FROM log WHERE revision = ?`,
		key:      key("objects"),
		listed:   `objects`,
		sameObject: `(log.resource, log.definition, log.namespace, log.name, log.uid) =
			(objects.resource, objects.definition, objects.namespace, objects.name, objects.uid)`,
		terms:            `x''`,
		replacedResource: `replaced.resource`,
		position:         `SELECT revision, compacted, kept, forgotten, 0, 0 FROM position`,
		keys:             `(SELECT name, 0 AS encoding, value FROM secrets)`,
	}
}
