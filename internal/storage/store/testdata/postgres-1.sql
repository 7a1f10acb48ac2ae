CREATE TABLE public.coracle_claims (
    revision bigint NOT NULL,
    claim bytea NOT NULL
);
CREATE TABLE public.coracle_log (
    revision bigint NOT NULL,
    resource text NOT NULL COLLATE pg_catalog."C",
    definition text NOT NULL,
    namespace bytea NOT NULL,
    name bytea NOT NULL,
    op bigint NOT NULL,
    "time" bigint NOT NULL,
    uid bytea NOT NULL,
    schema bigint NOT NULL,
    terminating boolean NOT NULL,
    username bytea NOT NULL,
    verb text NOT NULL,
    cause text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_objects (
    revision bigint NOT NULL,
    resource text NOT NULL COLLATE pg_catalog."C",
    definition text NOT NULL COLLATE pg_catalog."C",
    namespace bytea NOT NULL,
    name bytea NOT NULL,
    uid bytea NOT NULL,
    terminating boolean NOT NULL,
    size bigint NOT NULL,
    expires bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_owners (
    revision bigint NOT NULL,
    owner bytea NOT NULL
);
CREATE TABLE public.coracle_position (
    format integer NOT NULL,
    revision bigint NOT NULL,
    compacted bigint NOT NULL,
    kept bigint NOT NULL,
    forgotten bigint NOT NULL
);
CREATE TABLE public.coracle_replaced (
    successor bigint NOT NULL,
    revision bigint NOT NULL,
    resource text NOT NULL,
    "time" bigint NOT NULL,
    size bigint NOT NULL,
    deleted boolean NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.coracle_secrets (
    name text NOT NULL,
    value bytea NOT NULL
);
INSERT INTO public.coracle_claims VALUES (4, '\x63');
INSERT INTO public.coracle_log VALUES (3, 'things', '', '\x', '\x61', 2, 1798182956989639298, '\x', 0, false, '\x', '', '', '\x767676767676767676767676767676767676767633');
INSERT INTO public.coracle_log VALUES (4, 'things', '', '\x', '\x61', 2, 1798182956993505342, '\x75', 7, true, '\x616e6e', 'delete', 'why', '\x76767676767676767676767676767676767676767676767676767676767634');
INSERT INTO public.coracle_log VALUES (5, 'things', '', '\x', '\x62', 1, 1798182956993505342, '\x', 0, false, '\x', '', '', '\x767676767635');
INSERT INTO public.coracle_log VALUES (6, 'things', '', '\x', '\x62', 3, 1798182956993505342, '\x', 0, false, '\x', '', '', '\x767676767636');
INSERT INTO public.coracle_objects VALUES (4, 'things', '', '\x', '\x61', '\x75', true, 31, 2000000000000000000);
INSERT INTO public.coracle_owners VALUES (4, '\x6f2c31');
INSERT INTO public.coracle_position VALUES (1, 6, 3, 33, 1798182956989639298);
INSERT INTO public.coracle_replaced VALUES (4, 3, 'things', 1798182956993505342, 21, false);
INSERT INTO public.coracle_replaced VALUES (6, 5, 'things', 1798182956993505342, 12, true);
INSERT INTO public.coracle_secrets VALUES ('key', '\x736563726574');
ALTER TABLE ONLY public.coracle_log
    ADD CONSTRAINT coracle_log_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY public.coracle_objects
    ADD CONSTRAINT coracle_objects_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY public.coracle_replaced
    ADD CONSTRAINT coracle_replaced_pkey PRIMARY KEY (successor);
ALTER TABLE ONLY public.coracle_secrets
    ADD CONSTRAINT coracle_secrets_pkey PRIMARY KEY (name);
CREATE INDEX coracle_claims_by_claim ON public.coracle_claims USING btree (sha256(claim));
CREATE INDEX coracle_claims_by_revision ON public.coracle_claims USING btree (revision);
CREATE INDEX coracle_log_by_cause ON public.coracle_log USING btree (cause, revision) WHERE (cause <> ''::text);
CREATE INDEX coracle_log_by_key ON public.coracle_log USING btree (resource, namespace, sha256(name), revision);
CREATE INDEX coracle_objects_by_expiry ON public.coracle_objects USING btree (expires) WHERE (expires > 0);
CREATE INDEX coracle_objects_by_key ON public.coracle_objects USING btree (resource, definition, namespace, sha256(name));
CREATE INDEX coracle_objects_by_namespace ON public.coracle_objects USING btree (sha256(namespace));
CREATE INDEX coracle_objects_terminating ON public.coracle_objects USING btree (terminating) WHERE terminating;
CREATE INDEX coracle_owners_by_owner ON public.coracle_owners USING btree (sha256(owner));
CREATE INDEX coracle_owners_by_revision ON public.coracle_owners USING btree (revision);
