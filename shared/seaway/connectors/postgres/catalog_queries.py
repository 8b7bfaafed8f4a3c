"""The queries that describe tables and their types, as JSON. The event trigger runs the same ones."""

IS_BUILT_IN = "t.oid < 10000 AND t.typsend <> 0 AND t.typtype <> 'p' AND t.typname !~ '^_?(reg|aclitem)'"
_FIRST_USER_OID = 16384

# A table `c`, and all its partitions. Reading pg_inherits takes no lock.
_TREE = """WITH RECURSIVE tree(id) AS (
    SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = id AND c.relkind = 'p'
)"""
# The table itself, or each of its partitions that holds rows.
LEAVES = f"({_TREE} SELECT l.* FROM tree JOIN pg_class l ON l.oid = id WHERE l.relkind <> 'p')"

# Some functions wait for a table's lock, and one long ALTER must not hold up the description of all other tables.
_LOCKED = """(SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
    AND pid IS DISTINCT FROM pg_backend_pid())"""

_USER_SCHEMA = "n.nspname NOT IN ('information_schema', '_seaway') AND n.nspname !~ '^pg_'"
_EXTENSION_OF = "FROM pg_depend m JOIN pg_extension e ON e.oid = m.refobjid WHERE m.deptype = 'e'"

_COUNTER = """(
    SELECT json_build_array(s.seqstart, s.seqincrement, s.seqmin, s.seqmax, s.seqcycle)
    FROM pg_depend o JOIN pg_sequence s ON s.seqrelid = o.objid
    WHERE o.classid = 'pg_class'::regclass AND o.refclassid = 'pg_class'::regclass AND o.refobjid = c.oid
      AND o.refobjsubid = a.attnum AND CASE WHEN a.attidentity <> '' THEN o.deptype = 'i'
        ELSE pg_get_expr(d.adbin, 0) = format('nextval(%L::regclass)', s.seqrelid::regclass) END
    LIMIT 1
)"""
_IS_SELF_CONTAINED = """NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
      AND NOT (refobjid = c.oid AND refobjsubid = a.attnum) AND refobjid NOT IN (t.oid, t.typelem, t.typbasetype)
)"""
_COLUMNS = f"""(
    SELECT json_agg(json_strip_nulls(json_build_object(
        'id', a.attnum, 'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod),
        'log_type', a.atttypid || ':' || a.atttypmod, 'built_in', {IS_BUILT_IN}, 'nullable', NOT a.attnotnull,
        'dimensions', a.attndims, 'stamp', a.xmin || '.' || a.cmin, 'default_entry', d.oid::bigint,
        'generated', nullif(a.attgenerated::text, ''), 'identity', nullif(a.attidentity::text, ''),
        'expression', CASE WHEN a.attgenerated <> '' THEN pg_get_expr(d.adbin, d.adrelid) END,
        'default', CASE WHEN a.attgenerated = '' AND a.atthasdef AND {_IS_SELF_CONTAINED}
            THEN pg_get_expr(d.adbin, 0) END,
        'counter', CASE WHEN a.attgenerated = '' AND (a.atthasdef OR a.attidentity <> '') THEN {_COUNTER} END,
        'collation', nullif(a.attcollation, t.typcollation)::regcollation::text,
        'collation_id', nullif(a.attcollation, t.typcollation)::bigint,
        'missing', CASE WHEN a.atthasmissing THEN array_to_string(a.attmissingval, '') END
    )) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
)"""

_MORE_OF_INDEX = f"""json_build_object(
    'definition', CASE WHEN c.oid NOT IN {_LOCKED} THEN pg_get_indexdef(i.indexrelid) END,
    'constraint', CASE WHEN (i.indisexclusion OR NOT i.indimmediate) AND c.oid NOT IN {_LOCKED} THEN (
        SELECT pg_get_constraintdef(oid) FROM pg_constraint
        WHERE conrelid = c.oid AND conindid = i.indexrelid AND contype IN ('u', 'x')) END,
    'mentions', ARRAY(SELECT unnest(i.indkey::int2[]) UNION SELECT refobjsubid FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid = c.oid),
    'extensions', ARRAY(SELECT DISTINCT e.extname {_EXTENSION_OF} AND (m.classid, m.objid) IN (
        SELECT refclassid, refobjid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid))
)"""
_INDEXES = f"""(
    SELECT json_agg(json_build_object(
        'name', x.relname, 'unique', i.indisunique, 'primary', i.indisprimary, 'portable', is_portable,
        'identity', i.indimmediate AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END,
        'columns', (i.indkey::int2[])[0:i.indnkeyatts - 1], 'options', i.indoption::int2[],
        'more', CASE WHEN NOT i.indisprimary AND (
            NOT is_portable OR i.indnatts > i.indnkeyatts OR NULLS_ARE_EQUAL OR EXISTS (
                SELECT FROM generate_series(0, i.indnkeyatts - 1) place
                WHERE i.indoption[place] NOT IN (0, 3)
                  OR NOT (SELECT opcdefault FROM pg_opclass WHERE oid = i.indclass[place])
                  OR i.indcollation[place] <> (
                    SELECT attcollation FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[place]))
        ) THEN {_MORE_OF_INDEX} END
    ) ORDER BY x.oid)
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid, LATERAL (
        SELECT x.relam = 403 AND i.indimmediate AND NOT i.indisexclusion AND i.indpred IS NULL AND i.indexprs IS NULL
    ) btree(is_portable)
    WHERE i.indrelid = c.oid AND i.indisvalid
)"""

# Attaching and detaching rewrite the entries of all a table's columns, but not those of its system columns.
_PARTITIONS = f"""(
    {_TREE} SELECT json_agg(json_build_object(
        'id', l.oid::bigint, 'file', l.relfilenode::bigint, 'rows', greatest(l.reltuples, 0)::bigint,
        'link', h.xmin::text, 'attached', NOT is_born,
        'filled', CASE WHEN l.relkind = 'p' THEN NOT is_born
            WHEN l.relfilenode <> l.oid OR l.relpersistence <> 'p' THEN true WHEN is_born THEN false
            WHEN l.oid IN {_LOCKED} THEN true ELSE pg_relation_size(l.oid) IS DISTINCT FROM 0 END
    ) ORDER BY l.oid)
    FROM tree JOIN pg_class l ON l.oid = id JOIN pg_inherits h ON h.inhrelid = id, LATERAL (
        SELECT EXISTS (SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid) WHERE attrelid = l.oid
            AND own.attnum > 0 AND system.attnum = -1 AND own.xmin = system.xmin AND own.cmin = system.cmin)
        OFFSET 0
    ) birth(is_born)
)"""
_MISSING_IN_PARTITIONS = f"""(
    SELECT json_object_agg(attname, missing) FROM (
        SELECT attname, max(array_to_string(attmissingval, '')) missing
        FROM {LEAVES} l JOIN pg_attribute ON attrelid = l.oid AND atthasmissing AND NOT attisdropped GROUP BY attname
    ) each
)"""


def tables(server_version: int, condition: str) -> str:
    """A row for each table `pg_class c` that meets the condition: its id and its description."""
    indexes = _INDEXES.replace("NULLS_ARE_EQUAL", "i.indnullsnotdistinct" if server_version >= 150_000 else "false")
    return f"""SELECT c.oid, json_build_object(
        'id', c.oid::text, 'database', current_database(), 'namespace', n.nspname, 'name', c.relname,
        'kind', c.relkind, 'identity', c.relreplident, 'attributes', c.relnatts, 'file', c.relfilenode::bigint,
        'rows', greatest(c.reltuples, 0)::bigint, 'columns', {_COLUMNS}, 'indexes', {indexes},
        'key_entry', CASE c.relreplident WHEN 'f' THEN (
            SELECT oid::bigint FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p') END,
        'partitions', CASE c.relkind WHEN 'p' THEN {_PARTITIONS} END,
        'missing', CASE c.relkind WHEN 'p' THEN {_MISSING_IN_PARTITIONS} END
    ) description
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relpersistence <> 't' AND {_USER_SCHEMA}
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
      AND {condition}"""


_FIELDS = "FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped"
# What a type `t` is made of. A collation goes by its negated id.
_PARTS = f"""ARRAY(
    SELECT part FROM (
        SELECT 0, unnest(ARRAY[t.typelem::bigint, t.typbasetype::bigint, -t.typcollation::bigint])
        UNION ALL SELECT attnum, unnest(ARRAY[atttypid::bigint, -attcollation::bigint]) {_FIELDS}
        UNION ALL SELECT 0, unnest(ARRAY[rngsubtype::bigint, -rngcollation::bigint]) FROM pg_range
            WHERE rngtypid = t.oid
        UNION ALL SELECT 0, rngtypid::bigint FROM pg_range WHERE rngmultitypid = t.oid
    ) parts(place, part) WHERE abs(part) >= {_FIRST_USER_OID} ORDER BY place, part
)"""


def _collate(collation: str, of_type: str) -> str:
    own = f"(SELECT typcollation FROM pg_type WHERE oid = {of_type})"
    return f"coalesce(' COLLATE ' || nullif({collation}, {own})::regcollation, '')"


_DEFINITION = f"""CASE t.typtype
    WHEN 'd' THEN 'AS ' || format_type(t.typbasetype, t.typtypmod) || {_collate("t.typcollation", "t.typbasetype")}
        || CASE WHEN NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = t.oid
            AND refclassid IN ('pg_proc'::regclass, 'pg_class'::regclass, 'pg_operator'::regclass))
            THEN coalesce(' DEFAULT (' || pg_get_expr(t.typdefaultbin, 0) || ')', '') ELSE '' END
        || CASE WHEN t.typnotnull THEN ' NOT NULL' ELSE '' END
    WHEN 'c' THEN (SELECT 'AS (' || coalesce(string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod)
        || {_collate("attcollation", "atttypid")}, ', ' ORDER BY attnum), '') || ')' {_FIELDS})
    WHEN 'r' THEN (SELECT 'AS RANGE (SUBTYPE = ' || format_type(rngsubtype, NULL)
        || ', MULTIRANGE_TYPE_NAME = ' || format_type(rngmultitypid, NULL)
        || coalesce(', COLLATION = ' || nullif(nullif(rngcollation, 0), 100)::regcollation, '')
        || coalesce((SELECT format(', SUBTYPE_OPCLASS = %s.%I', opcnamespace::regnamespace, opcname) FROM pg_opclass
            WHERE oid = rngsubopc AND NOT opcdefault), '')
        || CASE WHEN rngsubdiff::oid BETWEEN 1 AND {_FIRST_USER_OID - 1} THEN ', SUBTYPE_DIFF = ' || rngsubdiff
            ELSE '' END || ')' FROM pg_range WHERE rngtypid = t.oid)
END"""


def types(roots: str) -> str:
    """One object, by id, of the types and collations in an array of ids, and of all that they are made of."""
    return f"""WITH RECURSIVE needed(id) AS (
        SELECT id FROM unnest({roots}) id WHERE abs(id) >= {_FIRST_USER_OID}
        UNION SELECT unnest({_PARTS}) FROM needed JOIN pg_type t ON t.oid = greatest(id, 0)::oid
    ) SELECT coalesce(json_object_agg(id, coalesce((
        SELECT json_build_object(
            'kind', t.typtype, 'namespace', n.nspname, 'name', t.typname, 'parts', {_PARTS},
            'is_array', t.typtype = 'b' AND t.typelem <> 0 AND t.typlen = -1,
            'is_row', (SELECT relkind <> 'c' FROM pg_class WHERE oid = t.typrelid),
            'extension', (SELECT json_build_array((SELECT nspname FROM pg_namespace WHERE oid = extnamespace), extname)
                {_EXTENSION_OF} AND m.classid = 'pg_type'::regclass AND m.objid = t.oid),
            'definition', {_DEFINITION},
            'labels', (SELECT json_agg(json_build_array(enumlabel, xmin::text) ORDER BY enumsortorder)
                FROM pg_enum WHERE enumtypid = t.oid),
            'fields', ARRAY(SELECT attnum || ':' || atttypid {_FIELDS} ORDER BY attnum),
            'checks', (SELECT json_object_agg(conname, pg_get_constraintdef(oid) ORDER BY conname)
                FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated))
        FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.oid = greatest(id, 0)::oid
    ), (
        SELECT json_build_object('kind', 'collation', 'namespace', n.nspname, 'name', collname, 'entry', to_json(k))
        FROM pg_collation k JOIN pg_namespace n ON n.oid = collnamespace WHERE k.oid = greatest(-id, 0)::oid
    ))), '{{}}') FROM needed"""


def _entries(catalog: str, condition: str = "true") -> str:
    return f"(SELECT count(*) || ':' || coalesce(sum(hashtext(xmin::text)), 0) FROM {catalog} WHERE {condition})"


_IN_RELATIONS = "IN (SELECT oid FROM relations)"
_IN_SCHEMAS = "IN (SELECT oid FROM schemas)"
# DDL gives each entry that it writes a new xmin. VACUUM and ANALYZE write in place.
VERSION = f"""WITH schemas AS (SELECT oid, xmin FROM pg_namespace n WHERE {_USER_SCHEMA}),
    relations AS (SELECT oid, xmin FROM pg_class WHERE relkind IN ('r', 'p', 'c') AND relnamespace {_IN_SCHEMAS})
SELECT {_entries("schemas")}, {_entries("relations")}, {_entries("pg_enum")},
    {_entries("pg_class", f"relkind IN ('i', 'I') AND relnamespace {_IN_SCHEMAS}")},
    {_entries("pg_attribute", f"attnum > 0 AND attrelid {_IN_RELATIONS}")},
    {_entries("pg_attrdef", f"adrelid {_IN_RELATIONS}")}, {_entries("pg_index", f"indrelid {_IN_RELATIONS}")},
    {_entries("pg_inherits", f"inhrelid {_IN_RELATIONS}")}, {_entries("pg_type", f"typnamespace {_IN_SCHEMAS}")},
    {_entries("pg_constraint", f"connamespace {_IN_SCHEMAS}")}, {_entries("pg_auth_members")},
    (SELECT (rolsuper, rolbypassrls, rolinherit)::text FROM pg_roles WHERE rolname = current_user)"""

_IN_OTHERS = "IN (SELECT oid FROM others)"
_OWNERSHIP = f"deptype = 'e' OR (classid = 'pg_class'::regclass AND objid {_IN_OTHERS})"
# The rest of what descriptions are made from: views, sequences, and whatever an expression prints by name.
VERSION_OF_THE_REST = f"""WITH schemas AS (SELECT oid FROM pg_namespace n WHERE {_USER_SCHEMA}),
    others AS (SELECT oid, xmin FROM pg_class WHERE relkind IN ('v', 'm', 'f', 'S') AND relnamespace {_IN_SCHEMAS})
SELECT {_entries("others")}, {_entries("pg_attribute", f"attnum > 0 AND attrelid {_IN_OTHERS}")},
    {_entries("pg_attrdef", f"adrelid {_IN_OTHERS}")}, {_entries("pg_index", f"indrelid {_IN_OTHERS}")},
    {_entries("pg_inherits", f"inhrelid {_IN_OTHERS}")}, {_entries("pg_sequence", f"seqrelid {_IN_OTHERS}")},
    {_entries("pg_depend", _OWNERSHIP)}, {_entries("pg_proc", f"pronamespace {_IN_SCHEMAS}")},
    {_entries("pg_operator")}, {_entries("pg_opclass")}, {_entries("pg_collation")}, {_entries("pg_extension")},
    {_entries("pg_ts_config")}, {_entries("pg_ts_dict")}"""
