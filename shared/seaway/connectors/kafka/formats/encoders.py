"""The formats json, text, debezium_json, canal_json and maxwell_json, as they are written."""

import json
import time
from collections.abc import Sequence

import pyarrow as pa

from seaway.changes.arrays import Text
from seaway.changes.batch import Op
from seaway.connectors.kafka.formats.events import (
    Columns,
    Encoded,
    Events,
    json_fields,
    number_text,
    present_row,
    typed_struct,
)
from seaway.connectors.kafka.options import KafkaSinkOptions
from seaway.errors import TableFault
from seaway.formats.cell_text import cell_text, literal, refuse_matches
from seaway.formats.options import WriteFormat
from seaway.model.tables import Column, TableSchema
from seaway.values.columns import choose, constant, joined, pc
from seaway.values.errors import Misfit
from seaway.values.json_write import to_json


class JsonEncoder:
    tells_deletes = False

    def __init__(self, options: KafkaSinkOptions, table: TableSchema) -> None:
        self._options, self._table = options, table
        self._names = [column.name for column in table.carried]

    def keys(self, columns: Columns, topic: str) -> Encoded:
        return Encoded(self._record(columns, [self._table.column(name) for name in columns]))

    def values(self, events: Events, topic: str) -> Encoded:
        return Encoded(self._record(events.changes.after, self._table.carried))

    def _record(self, values: Columns, columns: Sequence[Column]) -> Text:
        return to_json(typed_struct(values, columns, self._table))


class TextEncoder(JsonEncoder):
    def _record(self, values: Columns, columns: Sequence[Column]) -> Text:
        rows = typed_struct(values, columns, self._table)
        spelling, delimiter = WriteFormat.model_validate({"file_format_type": "text"}), self._options.delimiter
        fix, cells = "Choose another field_delimiter, or json.", []
        # Before `||`, a value that ends with `|` would be cut too early.
        ends = [literal(delimiter[:n]) + "$" for n in range(1, len(delimiter)) if delimiter.startswith(delimiter[n:])]
        for column, found in zip(columns, rows.flatten(), strict=True):
            try:
                cells.append(cell_text(found, spelling))
            except Misfit as misfit:
                raise TableFault(f"The column {column.name!r} has {misfit.value!r}: {misfit.reason}.", fix) from None
            if len(columns) > 1:
                pattern = "|".join([literal(delimiter), *ends])
                refuse_matches(cells[-1], pattern, column.name, "and text cannot escape its delimiter", fix)
        return pc.binary_join_element_wise(*cells, constant(delimiter), null_handling="replace")


class _EnvelopeEncoder(JsonEncoder):
    tells_deletes = True

    def _old(self, events: Events) -> Text:
        """Only the key, unless the log has whole rows."""
        table, changes = self._table, events.changes
        known = [c for c in table.carried if c.name in changes.before and (table.full_images or c.name in table.key)]
        return self._record(changes.before, known) if known else pa.repeat(constant("null"), len(changes))

    def _times_ms(self, events: Events) -> Text:
        return number_text(events.times_us() // 1000)


class DebeziumEncoder(_EnvelopeEncoder):
    """Debezium's envelope, with values as in the format json."""

    def values(self, events: Events, topic: str) -> Encoded:
        ops, table, times = events.changes.ops, self._table, self._times_ms(events)
        before = choose((ops == Op.UPDATE) | (ops == Op.DELETE), self._old(events), "null")
        after = choose(ops <= Op.UPDATE, self._record(events.changes.after, table.carried), "null")
        source = json_fields(db=table.database, schema=table.namespace, table=table.name)
        op = events.debezium_ops()
        parts = '{"before":', before, ',"after":', after, f',"source":{{{source},"ts_ms":', times
        return Encoded(joined(*parts, '},"op":"', op, f'","ts_ms":{time.time_ns() // 10**6}}}'))


class CanalEncoder(_EnvelopeEncoder):
    def values(self, events: Events, topic: str) -> Encoded:
        ops, table = events.changes.ops, self._table
        data = self._record(present_row(events.changes, self._names), table.carried)
        old = choose(ops == Op.UPDATE, joined("[", self._old(events), "]"), "null")
        kind = events.op_names("INSERT", "UPDATE", "DELETE")
        origin = json_fields(database=table.namespace or table.database, table=table.name)
        rest = (
            f'",{origin},"pkNames":{json.dumps(table.key or None)},"isDdl":false,"ts":{time.time_ns() // 10**6},"es":'
        )
        return Encoded(joined('{"data":[', data, '],"old":', old, ',"type":"', kind, rest, self._times_ms(events), "}"))


class MaxwellEncoder(_EnvelopeEncoder):
    def values(self, events: Events, topic: str) -> Encoded:
        ops, table = events.changes.ops, self._table
        data = self._record(present_row(events.changes, self._names), table.carried)
        old = choose(ops == Op.UPDATE, joined(',"old":', self._old(events)), "")
        kind = events.op_names("insert", "update", "delete")
        origin = json_fields(database=table.namespace or table.database, table=table.name)
        seconds = pc.utf8_slice_codeunits(self._times_ms(events), 0, -3)
        return Encoded(joined(f'{{{origin},"type":"', kind, '","ts":', seconds, ',"data":', data, old, "}"))
