CREATE TABLE public.coracle_abandoned (
    uid bytea NOT NULL,
    cause text NOT NULL
);
CREATE TABLE public.coracle_collections (
    id integer NOT NULL,
    resource text NOT NULL COLLATE pg_catalog."C",
    definition text NOT NULL COLLATE pg_catalog."C",
    floor bigint NOT NULL
);
CREATE TABLE public.coracle_field_entries (
    field_index integer NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_field_indexes (
    id integer NOT NULL,
    name bytea NOT NULL,
    state bytea NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.coracle_keys (
    name text NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    encoding smallint DEFAULT 0 NOT NULL,
    value bytea NOT NULL
);
CREATE TABLE public.coracle_log (
    revision bigint NOT NULL,
    transaction bigint NOT NULL,
    replaces bigint NOT NULL,
    "time" bigint NOT NULL,
    schema bigint NOT NULL,
    collection integer NOT NULL,
    split integer NOT NULL,
    checksum integer NOT NULL,
    op smallint NOT NULL,
    encoding smallint DEFAULT 0 NOT NULL,
    terminating boolean NOT NULL,
    key bytea NOT NULL,
    path bytea NOT NULL,
    uid bytea NOT NULL,
    username bytea NOT NULL,
    impersonator bytea NOT NULL,
    manager bytea NOT NULL,
    audit_id bytea NOT NULL,
    verb text NOT NULL,
    cause text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_objects (
    revision bigint NOT NULL,
    size bigint NOT NULL,
    collection integer NOT NULL,
    split integer NOT NULL,
    terminating boolean NOT NULL,
    key bytea NOT NULL,
    path bytea NOT NULL,
    uid bytea NOT NULL,
    terms bytea NOT NULL
)
WITH (fillfactor='85', autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_position (
    format integer NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    latest bigint NOT NULL,
    "time" bigint NOT NULL,
    window_start bigint NOT NULL,
    floor bigint NOT NULL,
    replaced_bytes bigint NOT NULL,
    forgotten bigint NOT NULL,
    CONSTRAINT coracle_position_revision_check CHECK ((revision = 0))
);
CREATE TABLE public.coracle_replaced (
    successor bigint NOT NULL,
    revision bigint NOT NULL,
    "time" bigint NOT NULL,
    size bigint NOT NULL,
    collection integer NOT NULL,
    deleted boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_tags (
    revision bigint NOT NULL,
    collection integer NOT NULL,
    kind smallint NOT NULL,
    tag bytea NOT NULL,
    value bytea NOT NULL,
    key bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_tallies (
    namespace bytea NOT NULL,
    collection integer NOT NULL,
    objects bigint NOT NULL,
    bytes bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.coracle_terms (
    collection integer NOT NULL,
    term bytea NOT NULL,
    key bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
INSERT INTO public.coracle_collections VALUES (1, 'things', '', 3);
INSERT INTO public.coracle_keys VALUES ('key', 1, 0, '\x736563726574');
INSERT INTO public.coracle_log VALUES (3, 3, 0, 1798182956989639298, 0, 1, 0, 951231099, 2, 0, false, '\x61', '\x61', '\x', '\x', '\x', '\x', '\x', '', '', '\x767676767676767676767676767676767676767633');
INSERT INTO public.coracle_log VALUES (4, 4, 3, 1798182956993505342, 7, 1, 0, -1951075926, 2, 0, true, '\x61', '\x61', '\x75', '\x616e6e', '\x', '\x', '\x', 'delete', 'why', '\x76767676767676767676767676767676767676767676767676767676767634');
INSERT INTO public.coracle_log VALUES (5, 5, 0, 1798182956993505342, 0, 1, 0, 1124567503, 1, 0, false, '\x62', '\x62', '\x', '\x', '\x', '\x', '\x', '', '', '\x767676767635');
INSERT INTO public.coracle_log VALUES (6, 6, 5, 1798182956993505342, 0, 1, 0, 1347910203, 3, 0, false, '\x62', '\x62', '\x', '\x', '\x', '\x', '\x', '', '', '\x767676767636');
INSERT INTO public.coracle_objects VALUES (4, 31, 1, 0, true, '\x61', '\x61', '\x75', '\x');
INSERT INTO public.coracle_position VALUES (2, 0, 6, 1798182956993505342, 3, 3, 33, 1798182956989639298);
INSERT INTO public.coracle_replaced VALUES (4, 3, 1798182956993505342, 21, 1, false);
INSERT INTO public.coracle_replaced VALUES (6, 5, 1798182956993505342, 12, 1, true);
INSERT INTO public.coracle_tags VALUES (4, 1, 1, '\x6f2c31', '\x6f2c31', '\x61');
INSERT INTO public.coracle_tags VALUES (4, 1, 2, '\x63', '\x63', '\x61');
INSERT INTO public.coracle_tags VALUES (4, 1, 3, '\x', '\x', '\x61');
INSERT INTO public.coracle_tags VALUES (4, 1, 4, '\x1bc16d674ec80000', '\x1bc16d674ec80000', '\x61');
INSERT INTO public.coracle_tallies VALUES ('\x', 1, 1, 31);
ALTER TABLE ONLY public.coracle_abandoned
    ADD CONSTRAINT coracle_abandoned_pkey PRIMARY KEY (uid);
ALTER TABLE ONLY public.coracle_collections
    ADD CONSTRAINT coracle_collections_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.coracle_collections
    ADD CONSTRAINT coracle_collections_resource_definition_key UNIQUE (resource, definition);
ALTER TABLE ONLY public.coracle_field_entries
    ADD CONSTRAINT coracle_field_entries_pkey PRIMARY KEY (field_index, key);
ALTER TABLE ONLY public.coracle_field_indexes
    ADD CONSTRAINT coracle_field_indexes_name_key UNIQUE (name);
ALTER TABLE ONLY public.coracle_field_indexes
    ADD CONSTRAINT coracle_field_indexes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.coracle_keys
    ADD CONSTRAINT coracle_keys_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.coracle_log
    ADD CONSTRAINT coracle_log_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY public.coracle_objects
    ADD CONSTRAINT coracle_objects_pkey PRIMARY KEY (collection, key);
ALTER TABLE ONLY public.coracle_position
    ADD CONSTRAINT coracle_position_pkey PRIMARY KEY (format);
ALTER TABLE ONLY public.coracle_replaced
    ADD CONSTRAINT coracle_replaced_pkey PRIMARY KEY (successor);
ALTER TABLE ONLY public.coracle_tags
    ADD CONSTRAINT coracle_tags_pkey PRIMARY KEY (revision, kind, tag);
ALTER TABLE ONLY public.coracle_tallies
    ADD CONSTRAINT coracle_tallies_pkey PRIMARY KEY (namespace, collection);
ALTER TABLE ONLY public.coracle_terms
    ADD CONSTRAINT coracle_terms_pkey PRIMARY KEY (collection, term, key);
CREATE INDEX coracle_log_by_cause ON public.coracle_log USING btree (cause, revision) WHERE (cause <> ''::text);
CREATE INDEX coracle_log_by_collection ON public.coracle_log USING btree (collection, revision) WHERE (op > 0);
CREATE INDEX coracle_log_by_key ON public.coracle_log USING btree (collection, key, revision DESC) WHERE (split >= 0);
CREATE INDEX coracle_tags_by_tag ON public.coracle_tags USING btree (kind, tag, revision) WHERE (collection > 0);
