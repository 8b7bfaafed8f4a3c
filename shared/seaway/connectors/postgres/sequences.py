"""Reads a source's sequences, and advances a target's."""

from dataclasses import dataclass

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.errors import TableFault
from seaway.failpoints import Point, failpoint
from seaway.model.tables import TableSchema
from seaway.verify.protocols import Counter

_INTEGERS = ("smallint", "integer", "bigint")
_IS_OWNED = """EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = s.oid
    AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i'))"""
_COLUMNS = f"""n.nspname, s.relname, q.seqincrement, q.seqmin, q.seqmax, q.seqcycle, {_IS_OWNED},
    has_sequence_privilege(q.seqrelid, 'SELECT'), has_sequence_privilege(q.seqrelid, 'UPDATE')"""
_SEQUENCES = "pg_sequence q JOIN pg_class s ON s.oid = q.seqrelid JOIN pg_namespace n ON n.oid = s.relnamespace"


@dataclass(frozen=True)
class _Sequence:
    namespace: str
    name: str
    step: int
    lowest: int
    highest: int
    cycles: bool
    is_owned: bool
    is_readable: bool
    is_writable: bool

    @property
    def quoted(self) -> str:
        return sql.name(self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.namespace}.{self.name}"

    def counter(self, connection: Connection) -> Counter:
        self.require(connection, "SELECT", self.is_readable)
        last, is_called = connection.row(f"SELECT last_value, is_called FROM {self.quoted}")
        return Counter(last + self.step * is_called, self.step, None if self.is_owned else (self.namespace, self.name))

    def require(self, connection: Connection, privilege: str, is_granted: bool) -> None:
        if not is_granted:
            user = connection.value("SELECT current_user")
            raise TableFault(
                f"{user} lacks {privilege} on the sequence {self} in {connection.database}.",
                f"Run there: GRANT {privilege} ON SEQUENCE {self.quoted} TO {sql.name(user)};",
            )


def counters(connection: Connection, table: TableSchema) -> dict[str, Counter]:
    return {column: sequence.counter(connection) for column, sequence in _filling(connection, table).items()}


def free_counters(connection: Connection) -> list[Counter]:
    """Without those that the user may not read, which need not belong to the job's tables."""
    found = _sequences(connection, f"NOT {_IS_OWNED} AND n.nspname <> '_seaway' AND n.nspname !~ '^pg_'")
    return [sequence.counter(connection) for sequence in found if sequence.is_readable]


def advance(
    connection: Connection, table: TableSchema, column: str, wanted: Counter | None, may_create: bool
) -> str | None:
    if column not in (found := _filling(connection, table)) and wanted and may_create:
        _create(connection, table, column, wanted)
        found = _filling(connection, table)
    if (sequence := found.get(column)) is None:
        return f"{table.full_name}.{column} has a counter on the source, but none on the target." if wanted else None
    floors = [wanted.upcoming] if wanted and wanted.step * sequence.step > 0 else []
    if _is_number(table, column) and not sequence.cycles:
        last = connection.value(
            f"SELECT {'max' if sequence.step > 0 else 'min'}({sql.name(column)}) FROM {sql.own_rows(table)}"
            f" WHERE {sql.name(column)} BETWEEN {sequence.lowest} AND {sequence.highest}"
        )
        floors += [] if last is None else [int(last) + sequence.step]
    return f"{table.full_name}.{column} goes on at {_move(connection, sequence, floors)} (sequence {sequence})."


def advance_free(connection: Connection, wanted: Counter) -> str | None:
    assert wanted.name
    for sequence in _sequences(connection, f"(n.nspname, s.relname) = ({sql.literals(wanted.name)})"):
        floors = [wanted.upcoming] if wanted.step * sequence.step > 0 else []
        return f"The sequence {sequence} goes on at {_move(connection, sequence, floors)}."
    return None


def _move(connection: Connection, sequence: _Sequence, floors: list[int]) -> int:
    now = sequence.counter(connection).upcoming
    upcoming = (max if sequence.step > 0 else min)([now, *floors])
    if upcoming != now:
        sequence.require(connection, "UPDATE", sequence.is_writable)
        within = min(max(upcoming, sequence.lowest), sequence.highest)  # Beyond its end, it is used up.
        with failpoint(Point.POSTGRES_COUNTER, sequence):
            connection.run(f"SELECT setval({sql.literal(sequence.quoted)}, {within}, {within != upcoming})")
    return upcoming


def _create(connection: Connection, table: TableSchema, column: str, wanted: Counter) -> None:
    """Columns that share a sequence on the source share one here."""
    has_default = connection.value(
        f"SELECT atthasdef FROM pg_attribute WHERE attrelid = {int(table.id)} AND attname = {sql.literal(column)}"
    )
    if has_default or not _is_number(table, column):
        return
    described = table.column(column)
    alter = f"ALTER TABLE {sql.name(table.namespace, table.name)} ALTER {sql.name(column)}"
    if not wanted.name and not described.nullable and described.native_type in _INTEGERS:
        connection.run(f"{alter} ADD GENERATED BY DEFAULT AS IDENTITY (INCREMENT {wanted.step})")
        return
    name = sql.name(table.namespace, wanted.name[1] if wanted.name else f"{table.name}_{column}_seq")
    owner = "NONE" if wanted.name else sql.name(table.namespace, table.name, column)
    connection.run(
        f"""CREATE SEQUENCE IF NOT EXISTS {name} INCREMENT {wanted.step} OWNED BY {owner};
        {alter} SET DEFAULT nextval({sql.literal(name)})"""
    )


def _is_number(table: TableSchema, column: str) -> bool:
    return table.column(column).native_type.partition("(")[0] in (*_INTEGERS, "numeric")


def _sequences(connection: Connection, condition: str) -> list[_Sequence]:
    rows = connection.rows(f"SELECT {_COLUMNS} FROM {_SEQUENCES} WHERE {condition} ORDER BY 1, 2")
    return [_Sequence(*row) for row in rows]


def _filling(connection: Connection, table: TableSchema) -> dict[str, _Sequence]:
    """By column: the sequence that its default calls, or else the one that it owns."""
    rows = connection.rows(
        f"""SELECT a.attname, {_COLUMNS} FROM (
            SELECT 1 choice, refobjsubid number, objid id FROM pg_depend WHERE classid = 'pg_class'::regclass
                AND refclassid = 'pg_class'::regclass AND refobjid = {int(table.id)} AND deptype IN ('a', 'i')
            UNION ALL SELECT 2, adnum, refobjid FROM pg_attrdef d JOIN pg_depend ON objid = d.oid
            WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass AND adrelid = {int(table.id)}
        ) used JOIN pg_attribute a ON a.attrelid = {int(table.id)} AND a.attnum = number, {_SEQUENCES}
        WHERE s.oid = used.id ORDER BY number, choice"""
    )
    return {column: _Sequence(*rest) for column, *rest in rows}
