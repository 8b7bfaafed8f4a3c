"""Reads Parquet by row groups and ORC by stripes, and brings their columns to the table's types."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.errors import BadInput, TableFault
from seaway.formats import limits
from seaway.formats.packing import unpacking
from seaway.formats.readers import inference
from seaway.formats.readers.cells import batch_of, misfit_reason
from seaway.formats.readers.headings import missing_column, places_of, unknown_column
from seaway.formats.request import BadRecord, Findings, Input, Range, Request
from seaway.formats.texts import null_where
from seaway.model.datatypes import FLOATS, INTEGERS, NESTED, DataType, Kind
from seaway.model.tables import Column
from seaway.rows.arrow_types import arrow_type, data_type_of

_MAX_BATCH_ROWS = 65_536
_NUMBERS = (*INTEGERS, *FLOATS, Kind.DECIMAL)
_MOMENTS = (Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT)


class _Parquet:
    def __init__(self, stream: Any) -> None:
        import pyarrow.parquet

        self._file = pyarrow.parquet.ParquetFile(
            stream, buffer_size=256 << 10, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        self.schema = self._file.schema_arrow

    def groups(self, size: int) -> list[tuple[int, int]]:
        """The rows and bytes of each."""
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        return [(group.num_rows, group.total_byte_size) for group in groups]

    def read(self, number: int, names: list[str]) -> Iterator[pa.RecordBatch]:
        group = self._file.metadata.row_group(number)
        rows = min(group.num_rows * 2 * limits.BATCH_BYTES // max(group.total_byte_size, 1) + 1, _MAX_BATCH_ROWS)
        # Arrow takes a dot for a step into a nested column.
        chosen = None if any("." in name for name in names) else names
        return iter(self._file.iter_batches(rows, [number], chosen, use_threads=False))


class _Orc:
    def __init__(self, stream: Any) -> None:
        import pyarrow.orc

        self._file = pyarrow.orc.ORCFile(stream)
        self.schema = self._file.schema

    def groups(self, size: int) -> list[tuple[int, int]]:
        """Arrow does not tell a stripe's rows, so they are counted from the start of a split."""
        return [(0, size // self._file.nstripes) for _ in range(self._file.nstripes)]

    def read(self, number: int, names: list[str]) -> Iterator[pa.RecordBatch]:
        stripe = self._file.read_stripe(number, None if any("." in name for name in names) else names)
        rows = min(stripe.num_rows * 2 * limits.BATCH_BYTES // max(stripe.nbytes, 1) + 1, _MAX_BATCH_ROWS)
        return (stripe.slice(start, rows) for start in range(0, stripe.num_rows, rows))


@contextlib.contextmanager
def _opened(file: Input, request: Request) -> Iterator[_Parquet | _Orc]:
    is_parquet = request.options.file_format == "parquet"
    with file.open() as stream, unpacking(file.name, "Parquet" if is_parquet else "ORC"):
        yield _Parquet(stream) if is_parquet else _Orc(stream)


def columnar_ranges(file: Input, request: Request) -> list[Range]:
    ranges: list[Range] = []
    with _opened(file, request) as opened:
        row = 1
        for number, (rows, size) in enumerate(opened.groups(file.size)):
            if ranges and ranges[-1].size + size <= 1.25 * limits.SPLIT_BYTES:
                ranges[-1] = ranges[-1]._replace(end=number + 1, size=ranges[-1].size + size)
            else:
                ranges.append(Range(number, number + 1, row, size))
            row += rows
    return ranges


def columnar_findings(files: Iterator[Input], request: Request) -> Findings:
    types: dict[str, DataType] = {}
    for file in files:
        with _opened(file, request) as opened:
            for field in opened.schema:
                try:
                    found = data_type_of(getattr(field.type, "storage_type", field.type))
                except BadInput:
                    found = DataType(Kind.TEXT)
                types[field.name] = _wider(types.get(field.name, found), found)
    return Findings(columns=tuple(Column(name=name, type=str(found)) for name, found in types.items()))


def columnar_rows(file: Input, request: Request, part: Range | None) -> Iterator[pa.RecordBatch]:
    with _opened(file, request) as opened:
        found = opened.schema.names
        spelt = {name: found[place] for name, place in places_of([c.name for c in request.columns], found).items()}
        if request.inferred and (unknown := [name for name in found if name not in spelt.values()]):
            raise unknown_column(file.name, unknown[0])
        for name in (c.name for c in request.wanted if c.name not in spelt and c.name not in request.optional):
            if not request.inferred:
                raise missing_column(file.name, name, found)
            request.note(f"{file.name} has no column {name!r}, so it is null there.")
        wanted, row = [column for column in request.wanted if column.name in spelt], part.line if part else 1
        is_orc = request.options.file_format == "orc"
        unit = f"from stripe {part.start + 1}, row" if is_orc and part and part.start else "row"
        for number in range(part.start, part.end) if part else range(len(opened.groups(file.size))):
            for batch in opened.read(number, [spelt[column.name] for column in wanted] or found[:1]):
                batch.validate(full=True)  # Neither reader checks that strings are UTF-8.
                keep, columns, bad = np.ones(batch.num_rows, bool), {}, []
                for column in wanted:
                    values = batch[spelt[column.name]]
                    columns[column.name], failed = _converted(values, column, file, request)
                    for at in (at for at in failed if keep[at]):
                        keep[at], reason = False, misfit_reason(column, values[at], failed[at])
                        record = str({name: str(batch[name][at]) for name in batch.schema.names})
                        fix = "Give the column another type, such as string, in a schema"
                        bad.append(BadRecord(file.name, row + at, reason, record, fix, unit))
                for record_found in sorted(bad, key=lambda found: found.line):
                    request.reject(record_found)
                row += batch.num_rows
                if keep.any():
                    yield batch_of(columns, keep)


def _wider(one: DataType, other: DataType) -> DataType:
    order = [Kind.NULL, *INTEGERS, *FLOATS]
    if one == other or Kind.NULL in (one.kind, other.kind):
        return other if one.kind is Kind.NULL else one
    if one.kind in order and other.kind in order:
        return DataType(Kind.INT64 if {one.kind, other.kind} <= set(INTEGERS) else Kind.FLOAT64)
    return DataType(Kind.TEXT)


def _converted(values: Any, column: Column, file: Input, request: Request) -> tuple[Any, dict[int, str]]:
    data_type = column.data_type
    wanted = arrow_type(data_type)
    if values.type == wanted:
        return values, {}
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted), {}
    values = getattr(values, "storage", values)
    values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    try:
        own = data_type_of(values.type)
    except BadInput:
        own = data_type
    # Arrow's own cast would wrap or round a decimal, and make a large double infinite.
    narrows = own.kind in _NUMBERS and data_type.kind in (Kind.DECIMAL, Kind.FLOAT32)
    if narrows or (own.kind is Kind.TEXT and data_type.kind not in (Kind.TEXT, Kind.BYTES)):
        from seaway.values.from_text import from_text
        from seaway.values.json_read import read_json

        read = read_json if data_type.kind in NESTED else from_text
        converted = read(values.cast(pa.string()), data_type, inference.layouts_of(request.options))
        return converted.values, converted.bad
    if data_type.kind is Kind.TEXT and own.kind in NESTED:
        from seaway.values.json_write import to_json

        return to_json(values), {}
    try:
        _check_castable(own, data_type)
        return _cast(values, wanted)
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
        raise TableFault(
            f"{file.name}: the column {column.name!r} is {values.type}, which cannot be read as {column.type}.",
            "Correct the schema, or leave the column out with read_columns.",
        ) from None


def _check_castable(own: DataType, wanted: DataType) -> None:
    """Arrow would take a number for a moment, and fill a row's misspelt field with nulls."""
    kinds = {own.kind, wanted.kind}
    if (kinds & set(_NUMBERS) and kinds & set(_MOMENTS)) or not set(wanted.names) <= set(own.names or wanted.names):
        raise pa.ArrowTypeError
    inner = dict(zip(own.names or range(len(own.items)), own.items, strict=True))
    for place, item in zip(wanted.names or range(len(wanted.items)), wanted.items, strict=True):
        _check_castable(inner.get(place, item), item)


def _cast(values: Any, wanted: Any) -> tuple[Any, dict[int, str]]:
    def search(start: int, stop: int) -> None:
        try:
            pc.cast(values.take(np.arange(start, stop)), wanted)
        except pa.ArrowInvalid as error:
            if stop - start == 1:
                failed[start] = str(error)[:200]
            else:
                search(start, (start + stop) // 2)
                search((start + stop) // 2, stop)

    with contextlib.suppress(pa.ArrowInvalid):
        return values.cast(wanted), {}
    failed: dict[int, str] = {}
    search(0, len(values))
    return null_where(values, np.isin(np.arange(len(values)), list(failed))).cast(wanted), failed
