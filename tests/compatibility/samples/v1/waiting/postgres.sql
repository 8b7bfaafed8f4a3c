SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA _seaway;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE _seaway.cursors (
    target regclass NOT NULL,
    job text NOT NULL,
    writer text NOT NULL,
    table_id text NOT NULL,
    cursor text NOT NULL
);
CREATE TABLE _seaway.dead_letters (
    number bigint NOT NULL,
    set_aside_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    job text NOT NULL,
    source_table text NOT NULL,
    target_table text NOT NULL,
    operation text NOT NULL,
    key json NOT NULL,
    data json NOT NULL,
    reason text NOT NULL,
    pipeline text NOT NULL,
    table_id text NOT NULL
);
ALTER TABLE _seaway.dead_letters ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME _seaway.dead_letters_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE _seaway.positions (
    pipeline text NOT NULL,
    writer integer DEFAULT 0 NOT NULL,
    format integer NOT NULL,
    job text NOT NULL,
    epoch bigint NOT NULL,
    topic_id text,
    log_id text,
    cache_offset bigint,
    sequence bigint,
    source_position text,
    turn bigint,
    last_write xid,
    released boolean DEFAULT false NOT NULL,
    statements_run text[] DEFAULT '{}'::text[] NOT NULL
);
CREATE TABLE _seaway.splits (
    pipeline text NOT NULL,
    table_id text NOT NULL,
    number integer NOT NULL,
    load_id text NOT NULL,
    bounds text NOT NULL,
    estimated_bytes bigint NOT NULL,
    done boolean DEFAULT false NOT NULL,
    rows bigint DEFAULT 0 NOT NULL
);
CREATE TABLE _seaway.stage_c5637ac6fd8bdc35 (
    id bigint NOT NULL,
    label text,
    _seaway_kind smallint,
    _seaway_place bigint
);
CREATE TABLE _seaway.tables (
    pipeline text NOT NULL,
    table_id text NOT NULL,
    target regclass,
    origin text,
    schema_version text,
    created_columns text[],
    appending boolean DEFAULT false NOT NULL,
    shareable boolean DEFAULT false NOT NULL,
    stage text,
    prepared bigint,
    layout text,
    alteration text,
    generation bigint NOT NULL,
    state text NOT NULL,
    load_id text NOT NULL,
    storage text NOT NULL,
    cut text NOT NULL,
    exact boolean NOT NULL,
    horizon text NOT NULL,
    rows_copied bigint NOT NULL,
    cause text,
    fix text,
    details text NOT NULL
);
CREATE TABLE public.items (
    id bigint NOT NULL,
    label text
);
INSERT INTO _seaway.positions (pipeline, writer, format, job, epoch, topic_id, log_id, cache_offset, sequence, source_position, turn, last_write, released, statements_run) VALUES ('copy1-1', 0, 1, 'copy', 5, NULL, NULL, NULL, NULL, NULL, NULL, '759', false, '{}');
INSERT INTO _seaway.splits (pipeline, table_id, number, load_id, bounds, estimated_bytes, done, rows) VALUES ('copy1-1', '62b7faf58e7fcce6', 0, 'load', 'bounds 0', 100, false, 0);
INSERT INTO _seaway.splits (pipeline, table_id, number, load_id, bounds, estimated_bytes, done, rows) VALUES ('copy1-1', '62b7faf58e7fcce6', 1, 'load', 'bounds 1', 101, true, 4);
INSERT INTO _seaway.stage_c5637ac6fd8bdc35 (id, label, _seaway_kind, _seaway_place) VALUES (1, 'é', 3, 1099511627776);
INSERT INTO _seaway.stage_c5637ac6fd8bdc35 (id, label, _seaway_kind, _seaway_place) VALUES (2, NULL, 1, 1099511627777);
INSERT INTO _seaway.stage_c5637ac6fd8bdc35 (id, label, _seaway_kind, _seaway_place) VALUES (2, 'two', 2, 1099511627778);
INSERT INTO _seaway.stage_c5637ac6fd8bdc35 (id, label, _seaway_kind, _seaway_place) VALUES (3, 'three', 0, 1099511627779);
INSERT INTO _seaway.tables (pipeline, table_id, target, origin, schema_version, created_columns, appending, shareable, stage, prepared, layout, alteration, generation, state, load_id, storage, cut, exact, horizon, rows_copied, cause, fix, details) VALUES ('copy1-1', '62b7faf58e7fcce6', 'public.items', 'endpoint items', 'b15d069e3e4d1d97', '{id,label}', false, true, '_seaway.stage_c5637ac6fd8bdc35', 1, '{"id": {"type": "bigint", "collation": "", "nullable": false, "expression": null, "default": "", "counter": "", "counter_options": "", "virtual": false}, "label": {"type": "text", "collation": "", "nullable": true, "expression": null, "default": "", "counter": "", "counter_options": "", "virtual": false}}', NULL, 1, 'copying', 'load', 'files', 'cut', true, '', 0, NULL, NULL, '{}');
SELECT pg_catalog.setval('_seaway.dead_letters_number_seq', 1, false);
ALTER TABLE ONLY _seaway.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (target, job, writer, table_id);
ALTER TABLE ONLY _seaway.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (pipeline, table_id, number);
ALTER TABLE ONLY _seaway.positions
    ADD CONSTRAINT positions_pkey PRIMARY KEY (pipeline, writer);
ALTER TABLE ONLY _seaway.splits
    ADD CONSTRAINT splits_pkey PRIMARY KEY (pipeline, table_id, number);
ALTER TABLE ONLY _seaway.tables
    ADD CONSTRAINT tables_pkey PRIMARY KEY (pipeline, table_id);
CREATE INDEX tables_target ON _seaway.tables USING btree (target);
