"""Console: a sink that shows its rows to whoever watches the job."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from seaway.connectors.plain import PlainSink
from seaway.errors import TableFault
from seaway.jobs.options import Options, named
from seaway.model.tables import TableSchema
from seaway.rows.kinds import ROW_KIND, RowKind

if TYPE_CHECKING:
    import pyarrow as pa

MAX_LINES = 10_000
MAX_BYTES = 4 << 20
MAX_LINE_LENGTH = 100_000


class ConsoleOptions(Options):
    prints: bool = named("log.print.data", default=True, description="Whether rows are printed.")
    delay_ms: int = named("log.print.delay.ms", default=0, ge=0, le=3_600_000, description="A pause for each row.")


class ConsoleSink(PlainSink):
    options_model = ConsoleOptions
    takes_text = True

    def write(self, table: TableSchema, batches: Iterator[pa.RecordBatch], part: str) -> list[str]:
        lines: list[str] = []
        count, room = 0, MAX_BYTES if self.options.prints else 0
        number = part.rpartition("-")[2].lstrip("0") or "0"
        for batch in batches:
            if room > 0 and len(lines) < MAX_LINES and batch.num_rows:
                fitting, room = _within(_lines(table, batch.slice(0, MAX_LINES - len(lines)), number, count), room)
                lines += fitting
            count += batch.num_rows
            time.sleep(self.options.delay_ms * batch.num_rows / 1000)
        if self.options.prints and count > len(lines):
            lines.append(f"... and {count - len(lines):,} more rows of {table.path}, which are not printed.")
        return lines


def _within(lines: Any, room: int) -> tuple[list[str], int]:
    """The first lines that fit, and the bytes left after all of them."""
    import numpy as np

    ends = np.frombuffer(lines.buffers()[1], np.int32)[1 : len(lines) + 1]
    return lines[: int(np.searchsorted(ends, room, "right"))].to_pylist(), room - int(ends[-1])


def _lines(table: TableSchema, batch: pa.RecordBatch, number: str, before: int) -> Any:
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    from seaway.rows.typed import typed

    texts = []
    for column in table.carried:
        try:
            texts.append(_text(typed(batch[column.name], column, table)))
        except TableFault:  # Such as an infinite date, which its source's text can still show.
            texts.append(_text(batch[column.name]))
    join: Any = pc.binary_join_element_wise
    lines = join(
        f"subtaskIndex={number}  rowIndex=",
        pa.array(np.arange(before + 1, before + 1 + batch.num_rows)).cast(pa.string()),
        f":  SeaTunnelRow#tableId={table.path} SeaTunnelRow#kind=",
        pa.array([kind.name for kind in RowKind]).take(batch[ROW_KIND]) if table.changelog else RowKind.INSERT.name,
        " : ",
        join(*texts, ", "),
        "",
    )
    return pc.if_else(
        pc.greater(pc.utf8_length(lines), pa.scalar(MAX_LINE_LENGTH)),
        join(pc.utf8_slice_codeunits(lines, 0, MAX_LINE_LENGTH), "... (cut)", ""),
        lines,
    )


def _text(values: Any) -> Any:
    """Never null."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from seaway.values.java_text import java_text
    from seaway.values.json_write import to_json

    join: Any = pc.binary_join_element_wise
    if pa.types.is_struct(values.type) and values.type.num_fields:
        inner = join(*map(_text, values.flatten()), ", ")
        return pc.if_else(values.is_valid(), join("[", inner, "]", ""), "null")
    return (to_json(values) if pa.types.is_map(values.type) else java_text(values)).fill_null("null")
