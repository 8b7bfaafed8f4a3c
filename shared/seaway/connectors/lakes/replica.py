"""The rows that a record of changes adds up to, as a consumer would find them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from seaway.changes import history
from seaway.changes.arrays import take
from seaway.changes.batch import ChangeBatch
from seaway.changes.fold import fold_keyed, fold_keyless
from seaway.changes.from_rows import changes_of
from seaway.errors import TableFault
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text

MAX_BYTES = 512 << 20
_SLACK_BYTES = 32 << 20
_BATCH_ROWS = 65_536


def replayed(record: Iterable[ChangeBatch], table: TableSchema, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """In their text form."""
    held: list[ChangeBatch] = []
    size, room = 0, _SLACK_BYTES
    for changes in record:
        truncates, changes = history.after_truncates(changes)
        after = {name: as_text(changes.after[name]) for name in (column.name for column in table.carried)}
        if not table.changelog:
            yield pa.record_batch(after).select(names)
            continue
        before = {name: as_text(changes.before.get(name, pa.nulls(len(changes)))) for name in table.key or after}
        held = [*([] if truncates else held), replace(changes, before=before, after=after)]
        if (size := size + sum(values.nbytes for values in after.values())) > room:
            rows = _net_rows(held, table)
            if rows.nbytes > MAX_BYTES:
                raise TableFault(
                    f"{table.full_name} cannot be verified: its rows take more than {MAX_BYTES >> 20} MiB of memory.",
                    "Copy its target to a database or to Iceberg, and compare there.",
                )
            inserts, size, room = changes_of(rows, rows.schema.names), 0, rows.nbytes + _SLACK_BYTES
            held = [replace(inserts, before={name: inserts.before[name] for name in before})]
    rows = _net_rows(held, table).select(names) if held else pa.record_batch({})
    yield from (rows.slice(start, _BATCH_ROWS) for start in range(0, len(rows), _BATCH_ROWS))


def _net_rows(held: Sequence[ChangeBatch], table: TableSchema) -> pa.RecordBatch:
    if not len(changes := history.joined(held)):
        return pa.record_batch(changes.after)
    if not table.key:
        return pa.record_batch(fold_keyless(changes)[2].columns)
    found = history.origins(changes, table.key) if changes.unchanged else {}
    filled = {name: take(changes.after[name], np.minimum(at, len(at) - 1), at < len(at)) for name, at in found.items()}
    whole = replace(changes, after=changes.after | filled, unchanged={})
    return pa.record_batch(fold_keyed(whole, table.key, exact=False).updated.columns)
