"""The task that copies splits: each is read once, and goes through its flows to every target that lacks it."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import EngineSource, Rows, RowsWithNotes, Written
from seaway.errors import BadInput, SeawayError, TableFault
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, Split, TableState
from seaway.planner.binding import Binding
from seaway.planner.flows import Flow
from seaway.settings import Settings
from seaway.transforms.on_rows import rows_through
from seaway_worker.bindings import bound
from seaway_worker.tasks import as_result


@dataclass(frozen=True)
class Copy:
    """What all splits of one first load share."""

    plan: PipelinePlan
    epoch: int
    snapshot_tokens: dict[int, str]  # By source.
    start: Cursor | None


@dataclass(frozen=True)
class Delivery:
    sink: int
    target: str
    flow: int
    state: TableState
    split: Split  # As the target's journal has it.

    def flow_in(self, binding: Binding) -> Flow:
        return binding.targets[self.sink][self.target].flows[self.flow]


@dataclass(frozen=True)
class Piece:
    split: Split  # As its source cut it.
    storage: str
    deliveries: list[Delivery]


@dataclass(frozen=True)
class Copied:
    results: list[Written | SeawayError]  # For each delivery.
    notes: list[str] = field(default_factory=list)


def copy_pieces(
    settings: Settings, copy: Copy, pieces: Sequence[Piece], read_by_spark: Iterator[pa.RecordBatch] | None = None
) -> list[Copied]:
    """Stops early at an error that is not one table's own."""
    done = []
    for piece in pieces:
        copied = as_result(_copy_piece, settings, copy, piece, read_by_spark)
        done.append(Copied([copied] * len(piece.deliveries)) if isinstance(copied, SeawayError) else copied)
        if not all(isinstance(result, Written | TableFault) for result in done[-1].results):
            break
    return done


def _copy_piece(settings: Settings, copy: Copy, piece: Piece, read_by_spark: Iterator[pa.RecordBatch] | None) -> Copied:
    binding = bound(copy.plan, copy.epoch, settings)
    first = piece.deliveries[0].flow_in(binding)
    source = binding.sources[first.source]
    if isinstance(source, EngineSource):
        assert read_by_spark is not None
        rows = source.rows_from(first.origin, first.selection, read_by_spark)
    else:
        token = copy.snapshot_tokens[first.source]
        rows = source.read_split(first.origin, piece.split, token, piece.storage, first.selection)

    def deliver(delivery: Delivery, rows: Rows) -> Written:
        flow, writer = delivery.flow_in(binding), binding.writer(delivery.sink, copy.epoch)
        try:
            return binding.sinks[delivery.sink].load_split(
                writer, flow.table, delivery.state, delivery.split, rows_through(flow, rows), copy.start
            )
        except BadInput as error:  # Something has been touched by now.
            raise TableFault(error.cause, error.fix) from None

    with _spooled(rows) if len(piece.deliveries) > 1 else contextlib.nullcontext(rows) as shared:
        results = [as_result(deliver, delivery, shared) for delivery in piece.deliveries]
    return Copied(results, rows.notes if isinstance(rows, RowsWithNotes) else [])


@contextlib.contextmanager
def _spooled(rows: Rows) -> Iterator[Rows]:
    """On disk, so that each sink can read them at its own pace, and fail alone."""
    with tempfile.TemporaryFile() as file:
        count = 0
        for batch in rows.batches():
            # A stream for each batch, because a column may be text in one and typed in the next.
            with pa.ipc.new_stream(file, batch.schema) as stream:
                stream.write_batch(batch)
            count += 1

        def replay() -> Iterator[pa.RecordBatch]:
            file.seek(0)
            for _ in range(count):
                yield from pa.ipc.open_stream(file)

        yield BatchRows(replay)
