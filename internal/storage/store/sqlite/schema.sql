-- Format 1. Times are nanoseconds since 1970.

-- One row: how far the log reaches.
CREATE TABLE position (
    revision  INTEGER NOT NULL,
    compacted INTEGER NOT NULL,
    kept      INTEGER NOT NULL, -- the sum of replaced.size
    forgotten INTEGER NOT NULL  -- the time of the latest change that history has lost, or 0
) STRICT;

-- Every retained change. The value comes last, so that reading the rest stays on one page.
CREATE TABLE log (
    revision    INTEGER PRIMARY KEY,
    resource    TEXT    NOT NULL,
    definition  TEXT    NOT NULL,
    namespace   TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    op          INTEGER NOT NULL,
    time        INTEGER NOT NULL,
    uid         TEXT    NOT NULL,
    schema      INTEGER NOT NULL,
    terminating INTEGER NOT NULL,
    user        TEXT    NOT NULL,
    verb        TEXT    NOT NULL,
    cause       TEXT    NOT NULL,
    checksum    INTEGER NOT NULL, -- CRC-32C of the value
    value       BLOB    NOT NULL
) STRICT;
CREATE INDEX log_by_key ON log (resource, namespace, name);
CREATE INDEX log_by_cause ON log (cause) WHERE cause != '';

-- Which change replaced which: the previous values of watches, and the work list of compaction.
CREATE TABLE replaced (
    successor INTEGER PRIMARY KEY,
    revision  INTEGER NOT NULL,
    resource  TEXT    NOT NULL,
    time      INTEGER NOT NULL,
    size      INTEGER NOT NULL,
    deleted   INTEGER NOT NULL
) STRICT;

-- The current objects.
CREATE TABLE objects (
    resource    TEXT    NOT NULL,
    definition  TEXT    NOT NULL,
    namespace   TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    revision    INTEGER NOT NULL,
    uid         TEXT    NOT NULL,
    terminating INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    expires     INTEGER,
    PRIMARY KEY (resource, definition, namespace, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX objects_by_namespace ON objects (namespace) WHERE namespace != '';
CREATE INDEX objects_by_expiry ON objects (expires) WHERE expires IS NOT NULL;
CREATE INDEX objects_terminating ON objects (terminating) WHERE terminating;

-- The owners and the claims of the current objects, which they name by revision.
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

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT, WITHOUT ROWID;
