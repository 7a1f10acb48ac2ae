-- Format 1. Times are nanoseconds since 1970. What users can spell as they like is bytea, as text
-- cannot hold a zero byte, and is indexed by its hash, as an index entry cannot be long.

-- One row: how far the log reaches. A commit locks it, so revision order is commit order.
CREATE TABLE coracle_position (
    format    integer NOT NULL,
    revision  bigint  NOT NULL,
    compacted bigint  NOT NULL,
    kept      bigint  NOT NULL, -- the sum of coracle_replaced.size
    forgotten bigint  NOT NULL  -- the time of the latest change that history has lost, or 0
);

-- Every retained change.
CREATE TABLE coracle_log (
    revision    bigint PRIMARY KEY,
    resource    text COLLATE "C" NOT NULL,
    definition  text    NOT NULL,
    namespace   bytea   NOT NULL,
    name        bytea   NOT NULL,
    op          bigint  NOT NULL,
    time        bigint  NOT NULL,
    uid         bytea   NOT NULL,
    schema      bigint  NOT NULL,
    terminating boolean NOT NULL,
    username    bytea   NOT NULL,
    verb        text    NOT NULL,
    cause       text COLLATE "C" NOT NULL,
    value       bytea   NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX coracle_log_by_key ON coracle_log (resource, namespace, sha256(name), revision);
CREATE INDEX coracle_log_by_cause ON coracle_log (cause, revision) WHERE cause <> '';

-- Which change replaced which: the previous values of watches, and the work list of compaction.
CREATE TABLE coracle_replaced (
    successor bigint PRIMARY KEY,
    revision  bigint  NOT NULL,
    resource  text    NOT NULL,
    time      bigint  NOT NULL,
    size      bigint  NOT NULL,
    deleted   boolean NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- The current objects.
CREATE TABLE coracle_objects (
    revision    bigint PRIMARY KEY,
    resource    text COLLATE "C" NOT NULL,
    definition  text COLLATE "C" NOT NULL,
    namespace   bytea   NOT NULL,
    name        bytea   NOT NULL,
    uid         bytea   NOT NULL,
    terminating boolean NOT NULL,
    size        bigint  NOT NULL,
    expires     bigint  NOT NULL -- or 0
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX coracle_objects_by_key ON coracle_objects (resource, definition, namespace, sha256(name));
-- The expression keeps lookups by key off this index, which an empty table makes look as good.
CREATE INDEX coracle_objects_by_namespace ON coracle_objects (sha256(namespace));
CREATE INDEX coracle_objects_by_expiry ON coracle_objects (expires) WHERE expires > 0;
CREATE INDEX coracle_objects_terminating ON coracle_objects (terminating) WHERE terminating;

-- The owners and the claims of the current objects, which they name by revision.
CREATE TABLE coracle_owners (revision bigint NOT NULL, owner bytea NOT NULL);
CREATE INDEX coracle_owners_by_revision ON coracle_owners (revision);
CREATE INDEX coracle_owners_by_owner ON coracle_owners (sha256(owner));

CREATE TABLE coracle_claims (revision bigint NOT NULL, claim bytea NOT NULL);
CREATE INDEX coracle_claims_by_revision ON coracle_claims (revision);
CREATE INDEX coracle_claims_by_claim ON coracle_claims (sha256(claim));

CREATE TABLE coracle_secrets (name text PRIMARY KEY, value bytea NOT NULL);

-- A table that is in a publication refuses updates and deletes unless its rows can be identified. These have no primary key.
ALTER TABLE coracle_position REPLICA IDENTITY FULL;
ALTER TABLE coracle_owners REPLICA IDENTITY FULL;
ALTER TABLE coracle_claims REPLICA IDENTITY FULL;
