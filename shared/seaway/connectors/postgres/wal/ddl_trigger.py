"""The event triggers that describe a published table in the log, right after each statement that alters it.

They run with their owner's rights inside other users' DDL, so they fail in silence: the catalog then tells what it can.
"""

from seaway.connectors.postgres import catalog_queries, sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.wal import ddl_messages
from seaway.failpoints import Point, failpoint

_FUNCTION, _KEY = "_seaway.describe_ddl", "_seaway.ddl_key"
_EVENTS = {"seaway_ddl_end": "ddl_command_end", "seaway_ddl_rewrite": "table_rewrite"}
_MARK = "Uses the event triggers of Seaway."  # The comment of a publication.
_ONE_AT_A_TIME = "BEGIN; SET LOCAL lock_timeout = '1500ms'; SELECT pg_advisory_xact_lock(hashtext('seaway_ddl'));"
_USERS = f"""(SELECT p.oid FROM pg_publication p JOIN pg_roles r ON r.oid = pubowner AND rolsuper
    WHERE obj_description(p.oid, 'pg_publication') = '{_MARK}')"""
_TEXT_FORMS = ("DateStyle", "IntervalStyle", "TimeZone", "extra_float_digits", "bytea_output", "lc_monetary")
_COLUMN_REWRITE = 4

# A materialized view, because pg_dump neither locks nor reads one, and no publication takes it.
_CREATE_KEY = f"""CREATE MATERIALIZED VIEW {_KEY} AS
    WITH random AS MATERIALIZED (SELECT sha512(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())) secret)
    SELECT secret, string_agg(set_byte(' ', 0, get_byte(secret, n) # 54), '' ORDER BY n) inner_pad,
        string_agg(set_byte(' ', 0, get_byte(secret, n) # 92), '' ORDER BY n) outer_pad
    FROM random, generate_series(0, 63) n GROUP BY secret"""

_ALTERED = """WITH RECURSIVE altered(class, id) AS (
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
) SELECT id FROM altered WHERE class = 'pg_class'::regclass"""


def _body(server_version: int) -> str:
    roots = """ARRAY(SELECT unnest(ARRAY[atttypid::bigint, -attcollation::bigint]) FROM pg_attribute
        WHERE attrelid = described.oid AND attnum > 0)"""
    return f"""
DECLARE
    callers text; converted_files jsonb; published oid[]; bodies bytea[]; body bytea;
BEGIN
    IF tg_tag LIKE '% PUBLICATION' THEN
        RETURN;
    END IF;
    BEGIN
        converted_files := coalesce(nullif(current_setting('seaway.converted', true), ''), '{{}}');
        IF tg_event = 'table_rewrite' THEN
            -- The text is that of the statement only if no function runs it.
            GET DIAGNOSTICS callers = PG_CONTEXT;
            IF pg_event_trigger_table_rewrite_reason() = {_COLUMN_REWRITE} AND strpos(callers, chr(10)) = 0
                AND current_query() !~* '\\musing\\M' THEN
                PERFORM set_config('seaway.converted',
                    (converted_files || jsonb_build_object(oid, relfilenode))::text, true)
                FROM pg_class WHERE oid = pg_event_trigger_table_rewrite_oid();
            END IF;
            RETURN;
        END IF;
        PERFORM set_config('seaway.converted', '', true);
        published := ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prrelid = ANY (ARRAY({_ALTERED}))
            AND prpubid IN {_USERS});
        -- An older snapshot would show an older catalog.
        IF published = '{{}}' OR current_setting('transaction_isolation') <> 'read committed' THEN
            RETURN;
        END IF;
        bodies := ARRAY(SELECT {ddl_messages.signed_sql("unsigned", "k")} FROM {_KEY} k, (
            SELECT oidsend(described.oid) || convert_to(json_build_object(
                'format', {ddl_messages.FORMAT}, 'table', description, 'types', ({catalog_queries.types(roots)}),
                'converted', ARRAY(SELECT ARRAY[key, value]::bigint[] FROM jsonb_each_text(converted_files)),
                'dropped', ARRAY(SELECT attnum FROM pg_attribute
                    WHERE attrelid = described.oid AND attisdropped AND age(xmin) <= 0)
            )::text, 'UTF8') unsigned
            FROM ({catalog_queries.tables(server_version, "c.oid = ANY (published)")}) described OFFSET 0
        ) each);
    EXCEPTION WHEN OTHERS THEN
        RETURN;
    END;
    FOREACH body IN ARRAY bodies LOOP
        PERFORM pg_logical_emit_message(true, '{ddl_messages.PREFIX}', body);
    END LOOP;
END"""


def read_key(connection: Connection) -> bytes:
    """Empty if there are no triggers, or none for this user."""
    if not (_may_manage(connection) and _has_key(connection)):
        return b""
    return bytes(connection.value(f"SELECT secret FROM {_KEY}"))


def enrol(connection: Connection, publication: str, wanted: bool) -> None:
    """Starts or stops describing this publication's tables. The last one to stop removes the triggers."""
    if not _may_manage(connection):
        return
    try:
        connection.run(_ONE_AT_A_TIME)
        if connection.value(f"SELECT true FROM pg_publication WHERE pubname = {sql.literal(publication)}"):
            connection.run(
                f"COMMENT ON PUBLICATION {sql.name(publication)} IS {sql.literal(_MARK if wanted else None)}"
            )
        if connection.value(f"SELECT EXISTS {_USERS}"):
            _install(connection)
        elif _has_key(connection) or connection.value(f"SELECT to_regproc('{_FUNCTION}')"):
            connection.run(
                f"""DROP FUNCTION IF EXISTS {_FUNCTION}() CASCADE; DROP MATERIALIZED VIEW IF EXISTS {_KEY};
                DO 'BEGIN DROP SCHEMA _seaway; EXCEPTION WHEN dependent_objects_still_exist THEN END'"""
            )
        with failpoint(Point.SLOT_TRIGGER, publication, "on" if wanted else "off"):
            connection.run("COMMIT")
    finally:
        if not connection.is_reusable():
            connection.run("ROLLBACK")


def _may_manage(connection: Connection) -> bool:
    """Whoever owns the schema, or the key, could have a superuser's function run code of their own."""
    return bool(
        connection.value(
            """SELECT bool_and(rolsuper) FROM pg_roles WHERE rolname = current_user OR oid IN (
                SELECT unnest(ARRAY[nspowner, relowner, proowner]) FROM pg_namespace n
                LEFT JOIN pg_class ON relnamespace = n.oid AND relname = 'ddl_key'
                LEFT JOIN pg_proc ON pronamespace = n.oid AND proname = 'describe_ddl' WHERE nspname = '_seaway')"""
        )
    )


def _has_key(connection: Connection) -> bool:
    return bool(connection.value(f"SELECT to_regclass('{_KEY}')"))


def _install(connection: Connection) -> None:
    if not _has_key(connection):
        connection.run(f"CREATE SCHEMA IF NOT EXISTS _seaway; {_CREATE_KEY}")
        granted = f"SELECT DISTINCT grantee FROM pg_class, aclexplode(relacl) WHERE oid = '{_KEY}'::regclass"
        for (role,) in connection.rows(f"SELECT nullif(grantee, 0)::regrole FROM ({granted}) by_default"):
            connection.run(f"REVOKE ALL ON {_KEY} FROM {role or 'PUBLIC'}")
    same_text = " ".join(f"SET {name} FROM CURRENT" for name in (*_TEXT_FORMS, "standard_conforming_strings"))
    connection.run(
        f"""CREATE OR REPLACE FUNCTION {_FUNCTION}() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
        SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' SET jit = off SET quote_all_identifiers = off
        SET plan_cache_mode = force_generic_plan {same_text} AS {sql.literal(_body(connection.version))};
        REVOKE ALL ON FUNCTION {_FUNCTION}() FROM PUBLIC"""
    )
    present = {name for (name,) in connection.rows("SELECT evtname FROM pg_event_trigger")}
    for name, event in _EVENTS.items():
        if name not in present:
            connection.run(
                f"""CREATE EVENT TRIGGER {name} ON {event} EXECUTE FUNCTION {_FUNCTION}();
                ALTER EVENT TRIGGER {name} ENABLE ALWAYS"""
            )
