"""Drives connectors as a worker does, without Kafka or Spark, so that their own behaviour is quick to test."""

import uuid
from dataclasses import dataclass, field

from seaway.connectors.lakes.protocols import StagesByTable
from seaway.connectors.protocols import IncrementalSnapshot, RowsWithNotes, TransactionalSink
from seaway.jobs.definition import read_job
from seaway.jobs.preflight import check_pipeline, look_up
from seaway.model.progress import Phase, TableState
from seaway.planner.binding import bind
from seaway.transforms.on_rows import rows_through


@dataclass
class Outcome:
    rows: int = 0
    notes: list = field(default_factory=list)
    output: list = field(default_factory=list)
    bindings: list = field(default_factory=list)


def bindings(job, settings, name="job"):
    plans = read_job(job).pipelines(uuid.uuid4().hex[:16], name, "", settings)
    return [bind(plan.but(tables=look_up(plan, settings)), settings) for plan in plans]


def run_job(job, settings, name="job"):
    """Runs a batch job in its JSON form. Errors are raised as they are."""
    outcome = Outcome()
    for binding in bindings(job, settings, name):
        outcome.bindings.append(binding)
        check_pipeline(binding)
        snapshots = [source.snapshot() for source in binding.sources]
        try:
            for place, sink in enumerate(binding.sinks):
                writer = binding.writer(place, epoch=1)
                if isinstance(sink, TransactionalSink):
                    sink.claim(writer)
                try:
                    for checkpoint, target in enumerate(binding.targets[place].values(), 1):
                        _load(binding, snapshots, sink, writer, target, checkpoint, outcome)
                finally:
                    sink.release(writer)
                    for target in binding.targets[place].values() if isinstance(sink, StagesByTable) else ():
                        sink.release_table(writer, target.table)
        finally:
            for snapshot in snapshots:
                snapshot.close()
    return outcome


def _load(binding, snapshots, sink, writer, target, checkpoint, outcome):
    table, work, files, cursor = target.table, [], [], ""
    traits = sink.prepare(writer, table, 1)
    for flow in target.flows:
        snapshot, new = snapshots[flow.source], None
        storage, whole = (
            snapshot.storage(flow.origin),
            not (traits.emptiable or snapshot.has_stable_splits(flow.origin)),
        )
        if isinstance(snapshot, IncrementalSnapshot):
            new = snapshot.increment(flow.origin, whole, traits.cursor, traits.upserts)
        cursor = new.cursor if new else cursor
        work += [(flow, split, storage) for split in (new.splits if new else snapshot.splits(flow.origin, whole))]
    splits = [split.but(number=number) for number, (_, split, _) in enumerate(work)]
    state = TableState(generation=1, phase=Phase.COPYING, load_id=uuid.uuid4().hex, horizon=cursor)
    if isinstance(sink, TransactionalSink):
        sink.begin_load(writer, table, state, splits)
    count = 0
    for (flow, split, storage), numbered in zip(work, splits, strict=True):
        token = snapshots[flow.source].token
        rows = binding.sources[flow.source].read_split(flow.origin, split, token, storage, flow.selection)
        written = sink.load_split(writer, table, state, numbered, rows_through(flow, rows), None)
        count, files = count + written.rows, files + written.files
        outcome.output += written.output
        outcome.notes += rows.notes if isinstance(rows, RowsWithNotes) else []
    outcome.rows += count
    state = state.but(phase=Phase.DONE, rows_copied=count)
    if isinstance(sink, TransactionalSink):
        sink.finish_load(writer, table, state)
    else:
        sink.commit(writer, checkpoint, sink.finish_load(writer, table, state, files))
