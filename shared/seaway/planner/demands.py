"""What flows demand of a log and of their sink."""

import re
from collections.abc import Sequence

from seaway.connectors.protocols import DeadLetterSink, LogSource, RecordSink, Sink, TransactionalSink
from seaway.errors import BadInput
from seaway.model.datatypes import Kind
from seaway.model.tables import Column
from seaway.planner.flows import Flow

_INLINE_CHARACTERS = 5  # PostgreSQL may move any value of more than 24 bytes out of a wide row.
_SHORT_TYPES = re.compile(r"(uuid|inet|cidr|macaddr8?|money|oid|point|interval[^[]*|time[^[]*)$")


def check_dead_letters(plugin: str, sink: Sink, flows: Sequence[Flow]) -> None:
    fix = "Leave `bad-rows` at `pause`."
    if not isinstance(sink, DeadLetterSink):
        raise BadInput(f"This {plugin} sink has no dead-letter table.", f"{fix} PostgreSQL and MySQL have one.")
    for flow in flows:
        if hidden := [name for name in flow.origin.key if name not in flow.slots.values()]:
            raise BadInput(
                f"A dead letter would show {flow.origin.full_name}.{hidden[0]}, a key that the job hides.",
                fix,
            )


def check_followable(source: LogSource, sink: Sink, flows: Sequence[Flow]) -> list[str]:
    """Returns notes."""
    notes, marks_unchanged = [], isinstance(sink, RecordSink) and sink.marks_unchanged
    for flow in flows:
        origin, table = flow.origin, flow.table
        if not origin.full_images and (reason := needs_full_images(flow) or _sink_needs_whole_rows(sink, flow)):
            raise BadInput(
                f"The log must carry whole old rows of {origin.full_name}, because {reason}.",
                source.full_images_fix(origin),
            )
        if marks_unchanged and not origin.full_images and (name := _large_column(flow)):
            notes.append(
                f"Where an update leaves out a large {origin.full_name}.{name}, its message has Debezium's mark."
            )
        if table.changelog and (stage := flow.volatile_filter):
            notes.append(
                f"{stage.label} may judge a row of {origin.full_name} differently each time. "
                "One that it no longer lets through stays in the target, even if the source changes or deletes it."
            )
        matched_by = table.key or [column.name for column in table.carried if isinstance(sink, TransactionalSink)]
        if table.changelog and flow.volatile_slots.intersection(flow.slots[name] for name in matched_by):
            raise BadInput(
                f"Rows of {table.full_name} are found by a value that differs each time, so updates would fail.",
                "Keep the source's key, or make every change an insert with RowKindExtractor.",
            )
        if left_out := [c.name for c in origin.columns if c.expression and c not in table.columns]:
            notes.append(f"The log does not carry the generated {origin.full_name}.{left_out[0]}, so it is left out.")
    return notes


def needs_full_images(flow: Flow) -> str | None:
    if flow.changes_rows:
        return "a transform filters rows or changes their kinds"
    if not flow.keeps_key:
        return "the target's key is not the source's"
    read = {
        slot for stage in flow.stages for name, slot in stage.reads.items() if name not in stage.step.derived.values()
    }
    derived = {stage.writes[new]: stage.reads[old] for stage in flow.stages for new, old in stage.step.derived.items()}
    read = {derived.get(slot, slot) for slot in read} - set(flow.origin.key)
    for column in flow.origin.carried:
        if column.name in read and _may_be_left_out(column):
            return f"a transform reads {column.name}, which an update may leave out"
    return None


def _sink_needs_whole_rows(sink: Sink, flow: Flow) -> str | None:
    name = _large_column(flow) if isinstance(sink, RecordSink) and not sink.marks_unchanged else None
    return name and f"an update may leave out a large {name}, which this sink cannot look up"


def _may_be_left_out(column: Column) -> bool:
    """A log leaves out a large value that has not changed."""
    return column.unbounded or column.data_type.kind in (Kind.TEXT, Kind.BYTES, Kind.ARRAY)


def _large_column(flow: Flow) -> str | None:
    for column in flow.origin.carried:
        is_short = column.labels or 0 < column.length <= _INLINE_CHARACTERS or _SHORT_TYPES.match(column.native_type)
        is_passed_on = column.name in flow.slots.values() and column.name not in flow.origin.key
        if is_passed_on and _may_be_left_out(column) and not is_short:
            return column.name
    return None
