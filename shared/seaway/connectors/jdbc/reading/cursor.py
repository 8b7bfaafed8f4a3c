"""Reads only what is new by a cursor column.

A row can commit after a later one, or tie with the last maximum. So beside the maximum a run stores how many rows
lay below the place where the next run will start; if that one counts more, rows have come late.
"""

import contextlib
import datetime
from decimal import Decimal, InvalidOperation

from seaway.connectors.jdbc.engine import Connection
from seaway.connectors.jdbc.reading.reader import Reader
from seaway.errors import TableFault
from seaway.model.base import Record

DEFAULT_OVERLAP_S = 300


class Mark(Record):
    column: str
    start: str = ""  # A literal; empty while the column has no value.
    inclusive: bool  # The next run reads the rows at the start again, and those with NULL.
    behind: int  # The rows that it will not read.


def increment(connection: Connection, reader: Reader, since: str | None, upserts: bool) -> tuple[str, str]:
    """Returns the condition on the new rows, and the next run's `since`."""
    name = reader.reading.cursor_column
    column = reader.column(name)
    [[highest]] = connection.query(reader.select([reader.for_literal(f"MAX({column})")]))
    top = "" if highest is None or (reader.dialect.loosely_typed and highest == "NULL") else highest
    start = top and reader.literal(name, _stepped_back(reader, top) if upserts else top)
    mark = Mark(column=name, start=start, inclusive=upserts, behind=0)
    earlier = Mark.model_validate_json(since) if since else None
    comparable = earlier if earlier and earlier.column == name else None
    # In one statement, so that a row which arrives meanwhile is in both counts or in neither.
    counts = [f"COUNT(CASE WHEN {_behind(column, m)} THEN 1 END)" for m in (mark, comparable or mark)]
    behind, behind_earlier = (int(count or 0) for count in connection.query(reader.select(counts))[0])
    following = mark.but(behind=behind).model_dump_json()
    late = behind_earlier - comparable.behind if comparable else 0
    if upserts:
        if not comparable or not comparable.start or late > 0:
            return "", following
        return f"{column} >= {comparable.start} OR {column} IS NULL", following
    if earlier is None:
        return _behind(column, mark), following
    if not comparable or comparable.inclusive or late > 0:
        raise _cannot_go_on(reader, late)
    if not start or not _has_grown(connection, reader, comparable):
        # The old mark stays, also if the highest rows have been deleted.
        return "1 = 0", comparable.but(behind=behind_earlier).model_dump_json()
    above = f"{column} > {comparable.start} AND " if comparable.start else ""
    return f"{above}{column} <= {start}", following


def _behind(column: str, mark: Mark) -> str:
    if mark.inclusive:
        return f"{column} < {mark.start}" if mark.start else "1 = 0"
    return f"{column} <= {mark.start} OR {column} IS NULL" if mark.start else f"{column} IS NULL"


def _has_grown(connection: Connection, reader: Reader, earlier: Mark) -> bool:
    above = f"{reader.column(earlier.column)} > {earlier.start}"
    return not earlier.start or bool(connection.query(reader.select(["1"], above), limit=1))


def _cannot_go_on(reader: Reader, late: int) -> TableFault:
    table, column = reader.table.full_name, reader.reading.cursor_column
    cause = f"The last run of this job read {table} by another cursor column, or into a target with a key."
    if late > 0:
        cause = f"{late:,} row(s) of {table} came after the last run, with a {column} that it had already passed."
    return TableFault(
        cause, "Give the target a key, so that rows can be read again; or empty the target to copy everything anew."
    )


def _stepped_back(reader: Reader, text: str) -> str:
    """Both as `Reader.literal` takes them. A value that is no number and no time stays as it is."""
    overlap, loose = reader.reading.cursor_overlap, reader.dialect.loosely_typed
    is_text = text.startswith("'") if loose else reader.table.column(reader.reading.cursor_column).type == "string"
    if not is_text:
        with contextlib.suppress(InvalidOperation):
            return format(Decimal(text) - overlap, "f") if overlap else format(Decimal(text), "f")
    bare = text.strip("'") if loose else text
    with contextlib.suppress(ValueError, OverflowError):
        step = datetime.timedelta(seconds=float(DEFAULT_OVERLAP_S if overlap is None else overlap))
        earlier = (datetime.datetime.fromisoformat(bare) - step).replace(microsecond=0)
        spelt = earlier.date().isoformat() if len(bare) == 10 else earlier.isoformat(bare[10:11] or " ")
        if is_text:  # It is compared as text, so it must sort before, whatever its spelling.
            spelt = min(spelt[:19], bare)
        return f"'{spelt}'" if loose else spelt
    return text
