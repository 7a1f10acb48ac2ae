-- Format 2. Times are nanoseconds since 1970.
-- A path is namespace/name, or a name alone. With namespace_size, in bytes, it gives both back whatever they hold.
-- An encoding says how a value is stored: 0 is plain, and 1 is encrypted. Sizes are those of the values in the clear.

-- One row: how far the log reaches.
CREATE TABLE position (
    id        INTEGER PRIMARY KEY,
    revision  INTEGER NOT NULL,
    compacted INTEGER NOT NULL,
    kept      INTEGER NOT NULL, -- the sum of replaced.size
    forgotten INTEGER NOT NULL, -- the time of the latest change that history has lost, or 0
    floor     INTEGER NOT NULL, -- that of a collection with no row
    time      INTEGER NOT NULL  -- that of the latest change
) STRICT;

-- The collections that have a record, and built-in ones that had. The floor is the oldest readable revision.
CREATE TABLE collections (
    resource   TEXT    NOT NULL,
    definition TEXT    NOT NULL,
    id         INTEGER NOT NULL UNIQUE,
    floor      INTEGER NOT NULL,
    PRIMARY KEY (resource, definition)
) STRICT, WITHOUT ROWID;

-- The current objects of a collection in each namespace that has any, and under '' in all.
CREATE TABLE tallies (
    namespace  TEXT    NOT NULL,
    collection INTEGER NOT NULL,
    objects    INTEGER NOT NULL,
    bytes      INTEGER NOT NULL,
    revision   INTEGER NOT NULL, -- of the latest change
    PRIMARY KEY (namespace, collection)
) STRICT, WITHOUT ROWID;

-- Every retained change. Times never go back, so the table is also its own index by time.
-- The value comes last, so that reading the rest stays on one page.
CREATE TABLE log (
    revision       INTEGER PRIMARY KEY,
    collection     INTEGER NOT NULL,
    path           TEXT    NOT NULL,
    namespace_size INTEGER NOT NULL,
    op             INTEGER NOT NULL,
    time           INTEGER NOT NULL,
    uid            TEXT    NOT NULL,
    schema         INTEGER NOT NULL,
    terminating    INTEGER NOT NULL,
    user           TEXT    NOT NULL,
    verb           TEXT    NOT NULL,
    cause          TEXT    NOT NULL,
    txn            INTEGER NOT NULL, -- the first revision of the change's transaction
    impersonator   TEXT    NOT NULL,
    manager        TEXT    NOT NULL,
    audit_id       TEXT    NOT NULL,
    encoding       INTEGER NOT NULL,
    checksum       INTEGER NOT NULL, -- CRC-32C of the value as it is stored
    value          BLOB    NOT NULL
) STRICT;
CREATE INDEX log_by_path ON log (collection, path);
CREATE INDEX log_by_cause ON log (cause) WHERE cause != '';

-- Which change replaced which: the way to earlier states, and the work list of compaction.
CREATE TABLE replaced (
    successor  INTEGER PRIMARY KEY,
    revision   INTEGER NOT NULL,
    collection INTEGER NOT NULL,
    time       INTEGER NOT NULL,
    size       INTEGER NOT NULL,
    deleted    INTEGER NOT NULL
) STRICT;

-- The current objects.
CREATE TABLE objects (
    collection     INTEGER NOT NULL,
    path           TEXT    NOT NULL,
    revision       INTEGER NOT NULL,
    created        INTEGER NOT NULL, -- the revision of its create, or 0 if an import did not know it
    namespace_size INTEGER NOT NULL,
    uid            TEXT    NOT NULL,
    terminating    INTEGER NOT NULL,
    size           INTEGER NOT NULL,
    expires        INTEGER,
    terms          BLOB    NOT NULL, -- in order, each after its length as a varint
    PRIMARY KEY (collection, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX objects_by_expiry ON objects (expires, revision) WHERE expires IS NOT NULL;
CREATE INDEX objects_terminating ON objects (revision) WHERE terminating;

-- The current objects by term.
CREATE TABLE terms (
    collection INTEGER NOT NULL,
    term       TEXT    NOT NULL,
    path       TEXT    NOT NULL,
    PRIMARY KEY (collection, term, path)
) STRICT, WITHOUT ROWID;

-- When a path last lost a term or, under '', was last deleted. Reads of the past find here what the two tables above lack.
CREATE TABLE departures (
    collection INTEGER NOT NULL,
    term       TEXT    NOT NULL,
    path       TEXT    NOT NULL,
    revision   INTEGER NOT NULL,
    PRIMARY KEY (collection, term, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX departures_by_revision ON departures (collection, revision);

-- The indexes of declared fields, which are derived from the log. Package fieldindex describes their bytes.
CREATE TABLE field_indexes (
    id    INTEGER PRIMARY KEY,
    name  BLOB NOT NULL UNIQUE,
    state BLOB NOT NULL
) STRICT;

CREATE TABLE field_entries (
    field_index INTEGER NOT NULL,
    key         BLOB    NOT NULL,
    value       BLOB    NOT NULL,
    PRIMARY KEY (field_index, key)
) STRICT, WITHOUT ROWID;

-- The owners and the claims of the current objects, which they name by revision, as searches are in that order.
CREATE TABLE owners (
    revision INTEGER NOT NULL,
    owner    TEXT    NOT NULL,
    PRIMARY KEY (revision, owner)
) STRICT, WITHOUT ROWID;
CREATE INDEX owners_by_owner ON owners (owner);

CREATE TABLE claims (
    claim    TEXT    PRIMARY KEY,
    revision INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_by_revision ON claims (revision);

-- The owners that were deleted while they had dependents.
CREATE TABLE abandoned (
    uid   TEXT PRIMARY KEY,
    cause TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The server's credentials, and under the name encryption the store's settings for that.
CREATE TABLE keys (
    name     TEXT    PRIMARY KEY,
    version  INTEGER NOT NULL, -- for compare-and-swap; the first is 1
    encoding INTEGER NOT NULL,
    value    BLOB    NOT NULL
) STRICT, WITHOUT ROWID;
