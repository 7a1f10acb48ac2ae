-- Format 2. Times are nanoseconds since 1970. What users can spell as they like is bytea, as text cannot hold a zero
-- byte. An index entry cannot be long, so such a value is indexed by its key: itself, or its start and its hash.
-- An encoding says how a value is stored; 0 is plain, and 1 is encrypted.

-- One row: how far the log reaches. Every write locks it and checks the format, so revision order is commit order.
CREATE TABLE coracle_position (
    format         integer PRIMARY KEY,
    -- A build of format 1 takes this for the latest revision. It finds its log rewound, and refuses all work.
    revision       bigint NOT NULL DEFAULT 0 CHECK (revision = 0),
    latest         bigint NOT NULL,
    time           bigint NOT NULL, -- of the latest change
    window_start   bigint NOT NULL, -- the last revision before the watch window
    floor          bigint NOT NULL, -- of the collections that have no row
    replaced_bytes bigint NOT NULL, -- the sum of coracle_replaced.size
    forgotten      bigint NOT NULL  -- the time of the latest change that history has lost, or 0
);

CREATE TABLE coracle_collections (
    id         integer PRIMARY KEY,
    resource   text COLLATE "C" NOT NULL,
    definition text COLLATE "C" NOT NULL,
    floor      bigint NOT NULL,
    UNIQUE (resource, definition)
);

-- The current objects of a collection in a namespace, and in all under the empty one. No row has a count of 0.
CREATE TABLE coracle_tallies (
    namespace  bytea   NOT NULL, -- as a key
    collection integer NOT NULL,
    objects    bigint  NOT NULL,
    bytes      bigint  NOT NULL,
    PRIMARY KEY (namespace, collection)
) WITH (fillfactor = 50);

-- Every retained change. Time never goes back, so a binary search of the primary key finds the revision at a time.
CREATE TABLE coracle_log (
    revision     bigint PRIMARY KEY,
    transaction  bigint   NOT NULL,
    replaces     bigint   NOT NULL, -- or 0
    time         bigint   NOT NULL,
    schema       bigint   NOT NULL,
    collection   integer  NOT NULL,
    split        integer  NOT NULL, -- the length of the namespace in the path
    checksum     integer  NOT NULL, -- CRC-32C of the value
    op           smallint NOT NULL,
    encoding     smallint NOT NULL DEFAULT 0,
    terminating  boolean  NOT NULL,
    key          bytea    NOT NULL,
    path         bytea    NOT NULL,
    uid          bytea    NOT NULL,
    username     bytea    NOT NULL,
    impersonator bytea    NOT NULL,
    manager      bytea    NOT NULL,
    audit_id     bytea    NOT NULL,
    verb         text     NOT NULL,
    cause        text COLLATE "C" NOT NULL,
    value        bytea    NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05);
-- The first two conditions hold for every row. A query names one to choose its index, as
-- the planner cannot tell them apart while the table is small, and its plans are kept.
CREATE INDEX coracle_log_by_key ON coracle_log (collection, key, revision DESC) WHERE split >= 0;
CREATE INDEX coracle_log_by_collection ON coracle_log (collection, revision) WHERE op > 0;
CREATE INDEX coracle_log_by_cause ON coracle_log (cause, revision) WHERE cause <> '';

-- The changes whose replaced record is retained: the work list of compaction.
CREATE TABLE coracle_replaced (
    successor  bigint PRIMARY KEY,
    revision   bigint  NOT NULL,
    time       bigint  NOT NULL,
    size       bigint  NOT NULL,
    collection integer NOT NULL,
    deleted    boolean NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- The current objects, in the order of lists. An update changes no indexed column, so it can stay within its page.
CREATE TABLE coracle_objects (
    revision    bigint  NOT NULL,
    size        bigint  NOT NULL,
    collection  integer NOT NULL,
    split       integer NOT NULL,
    terminating boolean NOT NULL,
    key         bytea   NOT NULL,
    path        bytea   NOT NULL,
    uid         bytea   NOT NULL,
    terms       bytea   NOT NULL, -- each after its length, as a varint
    PRIMARY KEY (collection, key)
) WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0.05);

-- The terms of the current objects.
CREATE TABLE coracle_terms (
    collection integer NOT NULL,
    term       bytea   NOT NULL, -- as a key
    key        bytea   NOT NULL,
    PRIMARY KEY (collection, term, key)
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- The indexes of declared fields, which are derived from the log. Package fieldindex describes their bytes.
CREATE TABLE coracle_field_indexes (
    id    integer PRIMARY KEY,
    name  bytea NOT NULL UNIQUE,
    state bytea NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE coracle_field_entries (
    field_index integer NOT NULL,
    key         bytea   NOT NULL,
    value       bytea   NOT NULL,
    PRIMARY KEY (field_index, key)
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- What finds current objects across collections, in order of revision. The
-- kinds are 1, an owner's UID; 2, a claim; 3, terminating; and 4, the time of expiry, big-endian.
CREATE TABLE coracle_tags (
    revision   bigint   NOT NULL,
    collection integer  NOT NULL,
    kind       smallint NOT NULL,
    tag        bytea    NOT NULL, -- the key of the value
    value      bytea    NOT NULL,
    key        bytea    NOT NULL, -- the object's
    PRIMARY KEY (revision, kind, tag)
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX coracle_tags_by_tag ON coracle_tags (kind, tag, revision) WHERE collection > 0;

-- Deleted owners that had dependents.
CREATE TABLE coracle_abandoned (uid bytea PRIMARY KEY, cause text NOT NULL);

-- The server's credentials. The version is for compare-and-swap.
CREATE TABLE coracle_keys (
    name     text PRIMARY KEY,
    version  bigint   NOT NULL DEFAULT 1,
    encoding smallint NOT NULL DEFAULT 0,
    value    bytea    NOT NULL
);
