"""Refuses staged values that the target would round without a word."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from seaway.connectors.jdbc.dialects import Dialect
from seaway.connectors.jdbc.engine import Described
from seaway.connectors.jdbc.types import column_from
from seaway.connectors.jdbc.writing.orders import file_errors
from seaway.connectors.jdbc.writing.target import Shape
from seaway.errors import TableFault
from seaway.model.datatypes import FLOATS, INTEGERS, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import as_text

_CLOCKS = (Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT)
_MICROSECOND_DIGITS = 6

Test = Callable[[Any], Any]  # From values in their text form to whether each would be rounded.


def check_fit(table: TableSchema, shape: Shape, dialect: Dialect, files: Iterable[str]) -> None:
    tests = [
        (place, shape.columns[column.name], test)
        for place, column in enumerate(table.carried)
        if (test := _test_for(column, shape.columns[column.name], dialect))
    ]
    for file in files if tests else ():
        with file_errors(), pa.OSFile(file, "rb") as stream:
            for batch in pa.ipc.open_stream(stream):
                for place, target, test in tests:
                    texts = as_text(batch.column(place))
                    if len(misfits := texts.filter(test(texts))):
                        raise TableFault(
                            f"{table.full_name}.{table.carried[place].name} holds {misfits[0].as_py()[:80]}, "
                            f"which the target's {target.type_name} column {target.name} would round.",
                            "Give that column a type that holds it, or round the value with a transform.",
                        )


def _test_for(column: Column, target: Described, dialect: Dialect) -> Test | None:
    given = column.data_type
    if dialect.loosely_typed:
        long = given.kind is Kind.DECIMAL and given.precision > dialect.max_decimal_digits
        if not long or re.search("CHAR|CLOB|TEXT|BLOB", target.type_name):
            return None
        keeps_integers = not re.search("REAL|FLOA|DOUB", target.type_name)
        return lambda texts: _too_long(texts, dialect.max_decimal_digits, keeps_integers)
    held = column_from(target, dialect)
    kind, scale = held.data_type.kind, held.data_type.scale
    if given.kind is Kind.DECIMAL and kind in (*INTEGERS, Kind.DECIMAL):
        scale = target.scale if held.unbounded else scale
        floating = held.unbounded and (dialect.name != "h2" or target.type_name == "DECFLOAT")
        return _digits_after(scale) if not floating and (column.unbounded or scale < given.scale) else None
    if given.kind in FLOATS and kind in INTEGERS:
        return _matching(r"e-|\.\d+$")
    if given.kind in (Kind.TIMESTAMP, Kind.INSTANT) and kind is Kind.DATE:
        return _matching(r" [0:.]*[1-9]")
    # MySQL's driver does not say how many digits a time has.
    if given.kind in _CLOCKS and kind in _CLOCKS and target.scale < _MICROSECOND_DIGITS and dialect.name != "mysql":
        return _digits_after(target.scale)
    return None


def _matching(pattern: str) -> Test:
    return lambda texts: pc.match_substring_regex(texts, pattern)


def _digits_after(scale: int) -> Test:
    return _matching(rf"\.\d{{{min(max(scale, 0), 1000)}}}\d*[1-9]")


def _too_long(texts: Any, digits: int, keeps_integers: bool) -> Any:
    significant = pc.utf8_trim(pc.replace_substring_regex(texts, r"[eE].*|\D", ""), "0")
    long = pc.match_substring_regex(significant, rf"\d{{{digits + 1}}}")
    return pc.and_not(long, pc.match_substring_regex(texts, r"^-?\d{1,18}$")) if keeps_integers else long
