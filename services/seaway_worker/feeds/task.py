"""The task that takes a feed's portions to its sink, in one transaction with the positions that follow them."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from seaway.changes.batch import ChangeBatch, Op
from seaway.changes.from_rows import changes_of
from seaway.connectors.feeds import MAX_POSITION_BYTES, ChangeRows, Portion, RowsWithEnd
from seaway.connectors.protocols import ChangeWriter, Rows, RowsWithNotes, SiftingWriter
from seaway.errors import BadInput, BadValue, SeawayError, TableFault
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, TableState
from seaway.planner.demands import needs_full_images
from seaway.planner.flows import Flow
from seaway.settings import Settings
from seaway.transforms.on_changes import changes_through
from seaway_worker.engine.bindings import bound
from seaway_worker.sifting import sift_changes
from seaway_worker.streams.standing import Step
from seaway_worker.tasks import as_result

_PATIENCE_S = 300


@dataclass(frozen=True)
class Serving:
    target: str
    flow: int
    portion: Portion


@dataclass
class Fed:
    step: Step
    servings: list[Serving] = field(default_factory=list)  # With their portions as they turned out.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Refused:
    """Nothing was written, for any table."""

    target: str
    fault: TableFault


def feed_sink(
    settings: Settings,
    plan: PipelinePlan,
    epoch: int,
    stored: Cursor,
    tables: dict[str, TableState],
    servings: Sequence[Serving],
) -> Fed | Refused | SeawayError:
    return as_result(lambda: _Feeding(settings, plan, epoch, stored, tables).run(servings))


class _Feeding:
    def __init__(
        self, settings: Settings, plan: PipelinePlan, epoch: int, stored: Cursor, tables: dict[str, TableState]
    ) -> None:
        self._binding, self._epoch, self._stored = bound(plan, epoch, settings), epoch, stored
        cursor = stored.but(offset=stored.offset + 1, sequence=stored.sequence + 1, turn=0)
        self._fed = Fed(Step(cursor, stored=cursor, tables=dict(tables)))
        self._started_us = time.time_ns() // 1000

    def run(self, servings: Sequence[Serving]) -> Fed | Refused:
        binding, step, current = self._binding, self._fed.step, None
        # A fault must pass through the sink's context, which only then drops what was staged.
        with contextlib.suppress(_Abandoned):
            with binding.sinks[0].open_changes(binding.writer(0, self._epoch), self._stored, _PATIENCE_S) as writer:
                for serving in servings:
                    try:
                        self._serve(writer, serving)
                    except (TableFault, BadInput) as error:
                        current = Refused(serving.target, TableFault(error.cause, error.fix))
                        raise _Abandoned from None
                written = writer.finish(step.cursor, step.tables)
            step.files, step.output, step.replaced = written.files, written.output, written.replaced
        return current or self._fed

    def _serve(self, writer: ChangeWriter, serving: Serving) -> None:
        flow, portion = self._binding.targets[0][serving.target].flows[serving.flow], serving.portion
        for split in portion.splits:
            rows = self._binding.sources[0].read_split(flow.origin, split, "", "", flow.selection)
            for changes in _changes(flow, rows):
                self._fed.step.count_read(flow.table.id, changes)
                self._take(writer, flow, self._placed(changes))
            self._fed.step.read_bytes += split.estimated_bytes
            self._fed.notes += rows.notes if isinstance(rows, RowsWithNotes) else []
            if isinstance(rows, RowsWithEnd) and rows.end:
                portion = rows.end
                break
        if len(portion.position.encode()) > MAX_POSITION_BYTES:
            raise TableFault(
                f"The position in {flow.origin.full_name} is larger than {MAX_POSITION_BYTES >> 10} KiB.",
                "Split the source between several jobs.",
            )
        tables = self._fed.step.tables
        cuts = tables[serving.target].cuts | {flow.origin.id: portion.position}
        tables[serving.target] = tables[serving.target].but(cuts=cuts)
        self._fed.servings.append(replace(serving, portion=portion))

    def _placed(self, changes: ChangeBatch) -> ChangeBatch:
        """Sinks order changes by their place in a log. Here that is the step, and the count within it."""
        step, count = self._fed.step, len(changes)
        commits, ordinals = np.full(count, step.cursor.sequence), step.read_rows + np.arange(count)
        step.read_rows += count
        times_us = np.where(changes.commit_times_us == 0, self._started_us, changes.commit_times_us)
        return replace(changes, commits=commits, ordinals=ordinals, commit_times_us=times_us)

    def _take(self, writer: ChangeWriter, flow: Flow, changes: ChangeBatch) -> None:
        plan, step = self._binding.plan, self._fed.step
        if (is_truncate := changes.ops == Op.TRUNCATE).any():
            if plan.ignores_truncates:
                changes = changes.rows(np.flatnonzero(~is_truncate))
            elif len(self._binding.targets[0][flow.table.id].flows) > 1:
                raise TableFault(
                    f"{flow.origin.full_name} was truncated, and is merged with others in {flow.table.full_name}.",
                    "Set `schema-changes.ignore-truncate`, or give it a target of its own.",
                )
        # Nothing says that the target is as the feed's next change expects.
        state = step.tables[flow.table.id].but(exact=False)
        whole = replace(flow, origin=flow.origin.but(full_images=changes.whole_old_rows and not changes.unchanged))
        if not whole.origin.full_images:
            if reason := needs_full_images(flow):
                raise TableFault(
                    f"A message of {flow.origin.full_name} lacks a part of its row, which is needed, because {reason}.",
                    "Have its producer send whole rows, as PostgreSQL does with REPLICA IDENTITY FULL.",
                )
            changes = replace(changes, whole_old_rows=True)

        def write(part: ChangeBatch) -> None:
            if len(part) and len(part := changes_through(whole, part)):
                writer.write(flow.table, state, part)
                step.count_written(flow.table.id, part)

        try:
            write(changes)
        except BadValue as fault:
            if not plan.sets_rows_aside or not isinstance(writer, SiftingWriter):
                raise
            writer.set_aside(flow.table, sift_changes(flow, changes, write, fault))
            step.set_rows_aside = True


class _Abandoned(Exception):
    pass


def _changes(flow: Flow, rows: Rows) -> Iterator[ChangeBatch]:
    if flow.origin.changelog and isinstance(rows, ChangeRows):
        return rows.changes()
    return (changes_of(batch, flow.selection.columns) for batch in rows.batches())
