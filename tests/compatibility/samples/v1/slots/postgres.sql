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
CREATE FUNCTION _seaway.describe_ddl() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '100ms'
    SET jit TO 'off'
    SET quote_all_identifiers TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET "TimeZone" TO 'UTC'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    SET lc_monetary TO 'C'
    SET standard_conforming_strings TO 'on'
    AS $$
DECLARE
    callers text; converted_files jsonb; published oid[]; bodies bytea[]; body bytea;
BEGIN
    IF tg_tag LIKE '% PUBLICATION' THEN
        RETURN;
    END IF;
    BEGIN
        converted_files := coalesce(nullif(current_setting('seaway.converted', true), ''), '{}');
        IF tg_event = 'table_rewrite' THEN
            -- The text is that of the statement only if no function runs it.
            GET DIAGNOSTICS callers = PG_CONTEXT;
            IF pg_event_trigger_table_rewrite_reason() = 4 AND strpos(callers, chr(10)) = 0
                AND current_query() !~* '\musing\M' THEN
                PERFORM set_config('seaway.converted',
                    (converted_files || jsonb_build_object(oid, relfilenode))::text, true)
                FROM pg_class WHERE oid = pg_event_trigger_table_rewrite_oid();
            END IF;
            RETURN;
        END IF;
        PERFORM set_config('seaway.converted', '', true);
        published := ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prrelid = ANY (ARRAY(WITH RECURSIVE altered(class, id) AS (
    SELECT classid, objid FROM pg_event_trigger_ddl_commands()
    WHERE classid IN ('pg_type'::regclass, 'pg_class'::regclass) AND schema_name <> 'pg_temp'
    UNION SELECT more.* FROM altered, LATERAL (
        SELECT d.classid, d.objid FROM pg_depend d
        WHERE class = 'pg_type'::regclass AND d.refclassid = class AND d.refobjid = id
            AND d.classid IN ('pg_type'::regclass, 'pg_class'::regclass)
        UNION ALL SELECT 'pg_type'::regclass, reltype FROM pg_class WHERE class = tableoid AND oid = id
        UNION ALL SELECT class, indrelid FROM pg_index WHERE class = 'pg_class'::regclass AND indexrelid = id
        UNION ALL SELECT class, CASE WHEN relispartition THEN inhparent ELSE inhrelid END
        FROM pg_inherits JOIN pg_class ON oid = inhrelid
        WHERE class = 'pg_class'::regclass
            AND ((relispartition AND inhrelid = id) OR (NOT relispartition AND inhparent = id))
    ) more
) SELECT id FROM altered WHERE class = 'pg_class'::regclass))
            AND prpubid IN (SELECT p.oid FROM pg_publication p JOIN pg_roles r ON r.oid = pubowner AND rolsuper
    WHERE obj_description(p.oid, 'pg_publication') = 'Uses the event triggers of Seaway.'));
        -- An older snapshot would show an older catalog.
        IF published = '{}' OR current_setting('transaction_isolation') <> 'read committed' THEN
            RETURN;
        END IF;
        bodies := ARRAY(SELECT sha256(k.outer_pad || sha256(k.inner_pad || unsigned)) || unsigned FROM _seaway.ddl_key k, (
            SELECT oidsend(described.oid) || convert_to(json_build_object(
                'format', 1, 'table', description, 'types', (WITH RECURSIVE needed(id) AS (
        SELECT id FROM unnest(ARRAY(SELECT unnest(ARRAY[atttypid::bigint, -attcollation::bigint]) FROM pg_attribute
        WHERE attrelid = described.oid AND attnum > 0)) id WHERE abs(id) >= 16384
        UNION SELECT unnest(ARRAY(
    SELECT part FROM (
        SELECT 0, unnest(ARRAY[t.typelem::bigint, t.typbasetype::bigint, -t.typcollation::bigint])
        UNION ALL SELECT attnum, unnest(ARRAY[atttypid::bigint, -attcollation::bigint]) FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped
        UNION ALL SELECT 0, unnest(ARRAY[rngsubtype::bigint, -rngcollation::bigint]) FROM pg_range
            WHERE rngtypid = t.oid
        UNION ALL SELECT 0, rngtypid::bigint FROM pg_range WHERE rngmultitypid = t.oid
    ) parts(place, part) WHERE abs(part) >= 16384 ORDER BY place, part
)) FROM needed JOIN pg_type t ON t.oid = greatest(id, 0)::oid
    ) SELECT coalesce(json_object_agg(id, coalesce((
        SELECT json_build_object(
            'kind', t.typtype, 'namespace', n.nspname, 'name', t.typname, 'parts', ARRAY(
    SELECT part FROM (
        SELECT 0, unnest(ARRAY[t.typelem::bigint, t.typbasetype::bigint, -t.typcollation::bigint])
        UNION ALL SELECT attnum, unnest(ARRAY[atttypid::bigint, -attcollation::bigint]) FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped
        UNION ALL SELECT 0, unnest(ARRAY[rngsubtype::bigint, -rngcollation::bigint]) FROM pg_range
            WHERE rngtypid = t.oid
        UNION ALL SELECT 0, rngtypid::bigint FROM pg_range WHERE rngmultitypid = t.oid
    ) parts(place, part) WHERE abs(part) >= 16384 ORDER BY place, part
),
            'is_array', t.typtype = 'b' AND t.typelem <> 0 AND t.typlen = -1,
            'is_row', (SELECT relkind <> 'c' FROM pg_class WHERE oid = t.typrelid),
            'extension', (SELECT json_build_array((SELECT nspname FROM pg_namespace WHERE oid = extnamespace), extname)
                FROM pg_depend m JOIN pg_extension e ON e.oid = m.refobjid WHERE m.deptype = 'e' AND m.classid = 'pg_type'::regclass AND m.objid = t.oid),
            'definition', CASE t.typtype
    WHEN 'd' THEN 'AS ' || format_type(t.typbasetype, t.typtypmod) || coalesce(' COLLATE ' || nullif(t.typcollation, (SELECT typcollation FROM pg_type WHERE oid = t.typbasetype))::regcollation, '')
        || CASE WHEN NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = t.oid
            AND refclassid IN ('pg_proc'::regclass, 'pg_class'::regclass, 'pg_operator'::regclass))
            THEN coalesce(' DEFAULT (' || pg_get_expr(t.typdefaultbin, 0) || ')', '') ELSE '' END
        || CASE WHEN t.typnotnull THEN ' NOT NULL' ELSE '' END
    WHEN 'c' THEN (SELECT 'AS (' || coalesce(string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod)
        || coalesce(' COLLATE ' || nullif(attcollation, (SELECT typcollation FROM pg_type WHERE oid = atttypid))::regcollation, ''), ', ' ORDER BY attnum), '') || ')' FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped)
    WHEN 'r' THEN (SELECT 'AS RANGE (SUBTYPE = ' || format_type(rngsubtype, NULL)
        || ', MULTIRANGE_TYPE_NAME = ' || format_type(rngmultitypid, NULL)
        || coalesce(', COLLATION = ' || nullif(nullif(rngcollation, 0), 100)::regcollation, '')
        || coalesce((SELECT format(', SUBTYPE_OPCLASS = %s.%I', opcnamespace::regnamespace, opcname) FROM pg_opclass
            WHERE oid = rngsubopc AND NOT opcdefault), '')
        || CASE WHEN rngsubdiff::oid BETWEEN 1 AND 16383 THEN ', SUBTYPE_DIFF = ' || rngsubdiff
            ELSE '' END || ')' FROM pg_range WHERE rngtypid = t.oid)
END,
            'labels', (SELECT json_agg(json_build_array(enumlabel, xmin::text) ORDER BY enumsortorder)
                FROM pg_enum WHERE enumtypid = t.oid),
            'fields', ARRAY(SELECT attnum || ':' || atttypid FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY attnum),
            'checks', (SELECT json_object_agg(conname, pg_get_constraintdef(oid) ORDER BY conname)
                FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
        FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.oid = greatest(id, 0)::oid
    ), (
        SELECT json_build_object('kind', 'collation', 'namespace', n.nspname, 'name', collname, 'entry', to_json(k))
        FROM pg_collation k JOIN pg_namespace n ON n.oid = collnamespace WHERE k.oid = greatest(-id, 0)::oid
    ))), '{}') FROM needed),
                'converted', ARRAY(SELECT ARRAY[key, value]::bigint[] FROM jsonb_each_text(converted_files)),
                'dropped', ARRAY(SELECT attnum FROM pg_attribute
                    WHERE attrelid = described.oid AND attisdropped AND age(xmin) <= 0)
            )::text, 'UTF8') unsigned
            FROM (SELECT c.oid, json_build_object(
        'id', c.oid::text, 'database', current_database(), 'namespace', n.nspname, 'name', c.relname,
        'kind', c.relkind, 'identity', c.relreplident, 'attributes', c.relnatts, 'file', c.relfilenode::bigint,
        'rows', greatest(c.reltuples, 0)::bigint, 'columns', (
    SELECT json_agg(json_strip_nulls(json_build_object(
        'id', a.attnum, 'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod),
        'log_type', a.atttypid || ':' || a.atttypmod, 'built_in', t.oid < 10000 AND t.typsend <> 0 AND t.typtype <> 'p' AND t.typname !~ '^_?(reg|aclitem)', 'nullable', NOT a.attnotnull,
        'dimensions', a.attndims, 'stamp', a.xmin || '.' || a.cmin, 'default_entry', d.oid::bigint,
        'generated', nullif(a.attgenerated::text, ''), 'identity', nullif(a.attidentity::text, ''),
        'expression', CASE WHEN a.attgenerated <> '' THEN pg_get_expr(d.adbin, d.adrelid) END,
        'default', CASE WHEN a.attgenerated = '' AND a.atthasdef AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
      AND NOT (refobjid = c.oid AND refobjsubid = a.attnum) AND refobjid NOT IN (t.oid, t.typelem, t.typbasetype)
)
            THEN pg_get_expr(d.adbin, 0) END,
        'counter', CASE WHEN a.attgenerated = '' AND (a.atthasdef OR a.attidentity <> '') THEN (
    SELECT json_build_array(s.seqstart, s.seqincrement, s.seqmin, s.seqmax, s.seqcycle)
    FROM pg_depend o JOIN pg_sequence s ON s.seqrelid = o.objid
    WHERE o.classid = 'pg_class'::regclass AND o.refclassid = 'pg_class'::regclass AND o.refobjid = c.oid
      AND o.refobjsubid = a.attnum AND CASE WHEN a.attidentity <> '' THEN o.deptype = 'i'
        ELSE pg_get_expr(d.adbin, 0) = format('nextval(%L::regclass)', s.seqrelid::regclass) END
    LIMIT 1
) END,
        'collation', nullif(a.attcollation, t.typcollation)::regcollation::text,
        'collation_id', nullif(a.attcollation, t.typcollation)::bigint,
        'missing', CASE WHEN a.atthasmissing THEN array_to_string(a.attmissingval, '') END
    )) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
), 'indexes', (
    SELECT json_agg(json_build_object(
        'name', x.relname, 'unique', i.indisunique, 'primary', i.indisprimary, 'portable', is_portable,
        'identity', i.indimmediate AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END,
        'columns', (i.indkey::int2[])[0:i.indnkeyatts - 1], 'options', i.indoption::int2[],
        'more', CASE WHEN NOT i.indisprimary AND (
            NOT is_portable OR i.indnatts > i.indnkeyatts OR i.indnullsnotdistinct OR EXISTS (
                SELECT FROM generate_series(0, i.indnkeyatts - 1) place
                WHERE i.indoption[place] NOT IN (0, 3)
                  OR NOT (SELECT opcdefault FROM pg_opclass WHERE oid = i.indclass[place])
                  OR i.indcollation[place] <> (
                    SELECT attcollation FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[place]))
        ) THEN json_build_object(
    'definition', CASE WHEN c.oid NOT IN (SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
    AND pid IS DISTINCT FROM pg_backend_pid()) THEN pg_get_indexdef(i.indexrelid) END,
    'constraint', CASE WHEN (i.indisexclusion OR NOT i.indimmediate) AND c.oid NOT IN (SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
    AND pid IS DISTINCT FROM pg_backend_pid()) THEN (
        SELECT pg_get_constraintdef(oid) FROM pg_constraint
        WHERE conrelid = c.oid AND conindid = i.indexrelid AND contype IN ('u', 'x')) END,
    'mentions', ARRAY(SELECT unnest(i.indkey::int2[]) UNION SELECT refobjsubid FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid = c.oid),
    'extensions', ARRAY(SELECT DISTINCT e.extname FROM pg_depend m JOIN pg_extension e ON e.oid = m.refobjid WHERE m.deptype = 'e' AND (m.classid, m.objid) IN (
        SELECT refclassid, refobjid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid))
) END
    ) ORDER BY x.oid)
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid, LATERAL (
        SELECT x.relam = 403 AND i.indimmediate AND NOT i.indisexclusion AND i.indpred IS NULL AND i.indexprs IS NULL
    ) btree(is_portable)
    WHERE i.indrelid = c.oid AND i.indisvalid
),
        'key_entry', CASE c.relreplident WHEN 'f' THEN (
            SELECT oid::bigint FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p') END,
        'partitions', CASE c.relkind WHEN 'p' THEN (
    WITH RECURSIVE tree(id) AS (
    SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = id AND c.relkind = 'p'
) SELECT json_agg(json_build_object(
        'id', l.oid::bigint, 'file', l.relfilenode::bigint, 'rows', greatest(l.reltuples, 0)::bigint,
        'link', h.xmin::text, 'attached', NOT is_born,
        'filled', CASE WHEN l.relkind = 'p' THEN NOT is_born
            WHEN l.relfilenode <> l.oid OR l.relpersistence <> 'p' THEN true WHEN is_born THEN false
            WHEN l.oid IN (SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
    AND pid IS DISTINCT FROM pg_backend_pid()) THEN true ELSE pg_relation_size(l.oid) IS DISTINCT FROM 0 END
    ) ORDER BY l.oid)
    FROM tree JOIN pg_class l ON l.oid = id JOIN pg_inherits h ON h.inhrelid = id, LATERAL (
        SELECT EXISTS (SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid) WHERE attrelid = l.oid
            AND own.attnum > 0 AND system.attnum = -1 AND own.xmin = system.xmin AND own.cmin = system.cmin)
        OFFSET 0
    ) birth(is_born)
) END,
        'missing', CASE c.relkind WHEN 'p' THEN (
    SELECT json_object_agg(attname, missing) FROM (
        SELECT attname, max(array_to_string(attmissingval, '')) missing
        FROM (WITH RECURSIVE tree(id) AS (
    SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = id AND c.relkind = 'p'
) SELECT l.* FROM tree JOIN pg_class l ON l.oid = id WHERE l.relkind <> 'p') l JOIN pg_attribute ON attrelid = l.oid AND atthasmissing AND NOT attisdropped GROUP BY attname
    ) each
) END
    ) description
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relpersistence <> 't' AND n.nspname NOT IN ('information_schema', '_seaway') AND n.nspname !~ '^pg_'
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
      AND c.oid = ANY (published)) described OFFSET 0
        ) each);
    EXCEPTION WHEN OTHERS THEN
        RETURN;
    END;
    FOREACH body IN ARRAY bodies LOOP
        PERFORM pg_logical_emit_message(true, 'seaway.schema', body);
    END LOOP;
END$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE MATERIALIZED VIEW _seaway.ddl_key AS
 WITH random AS MATERIALIZED (
         SELECT sha512((uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()))) AS secret
        )
 SELECT random.secret,
    string_agg(set_byte('\x20'::bytea, 0, (get_byte(random.secret, n.n) # 54)), '\x'::bytea ORDER BY n.n) AS inner_pad,
    string_agg(set_byte('\x20'::bytea, 0, (get_byte(random.secret, n.n) # 92)), '\x'::bytea ORDER BY n.n) AS outer_pad
   FROM random,
    generate_series(0, 63) n(n)
  GROUP BY random.secret
  WITH NO DATA;
CREATE TABLE public.items (
    id integer NOT NULL
);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);
CREATE PUBLICATION seaway_0123456789abcdef WITH (publish = 'insert, update, delete, truncate', publish_via_partition_root = true, publish_generated_columns = stored);
COMMENT ON PUBLICATION seaway_0123456789abcdef IS 'Uses the event triggers of Seaway.';
ALTER PUBLICATION seaway_0123456789abcdef ADD TABLE ONLY public.items;
REVOKE ALL ON FUNCTION _seaway.describe_ddl() FROM PUBLIC;
CREATE EVENT TRIGGER seaway_ddl_end ON ddl_command_end
   EXECUTE FUNCTION _seaway.describe_ddl();
ALTER EVENT TRIGGER seaway_ddl_end ENABLE ALWAYS;
CREATE EVENT TRIGGER seaway_ddl_rewrite ON table_rewrite
   EXECUTE FUNCTION _seaway.describe_ddl();
ALTER EVENT TRIGGER seaway_ddl_rewrite ENABLE ALWAYS;
REFRESH MATERIALIZED VIEW _seaway.ddl_key;
