"""The task that copies splits: each is read once, and goes through its flows to every target that lacks it."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import DeadLetterSink, EngineSource, Rows, RowsWithCut, RowsWithNotes, Written
from seaway.errors import BadInput, BadValue, SeawayError, TableFault
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, Split, TableState
from seaway.model.public import Traffic
from seaway.planner.binding import Binding
from seaway.planner.flows import Flow
from seaway.settings import Settings
from seaway.transforms.on_rows import rows_through
from seaway_worker.engine.bindings import bound
from seaway_worker.loads.counting import counted
from seaway_worker.sifting import sift_split
from seaway_worker.tasks import as_result
from seaway_worker.throttle import Meter, MeteredRows


@dataclass(frozen=True)
class Copy:
    """What all splits of one first load share."""

    plan: PipelinePlan
    epoch: int
    snapshot_tokens: dict[int, str]  # By source.
    start: Cursor | None
    meter: Meter | None = None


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
class Delivered:
    written: Written
    traffic: Traffic


@dataclass(frozen=True)
class Copied:
    results: list[Delivered | SeawayError]  # For each delivery.
    notes: list[str] = field(default_factory=list)
    cut: str | None = None  # If the rows were read under a snapshot of their own.

    @classmethod
    def failed(cls, piece: Piece, error: SeawayError) -> "Copied":
        return cls([error] * len(piece.deliveries))


Reading = Sequence[tuple[Copy, Piece]]  # Pipelines that want the same rows. The first reads them.


def copy_pieces(
    settings: Settings, readings: Sequence[Reading], read_by_spark: Iterator[pa.RecordBatch] | None = None
) -> list[list[Copied]]:
    """Stops early at a reader's error that is not one table's own."""
    done = []
    for reading in readings:
        copied = as_result(_copy_piece, settings, reading, read_by_spark)
        done.append(
            [Copied.failed(piece, copied) for _, piece in reading] if isinstance(copied, SeawayError) else copied
        )
        if not all(isinstance(result, Delivered | TableFault) for result in done[-1][0].results):
            break
    return done


def _copy_piece(settings: Settings, reading: Reading, read_by_spark: Iterator[pa.RecordBatch] | None) -> list[Copied]:
    copy, piece = reading[0]
    binding = bound(copy.plan, copy.epoch, settings)
    first = piece.deliveries[0].flow_in(binding)
    source = binding.sources[first.source]
    reads: list[Rows] = []

    def read() -> Rows:
        if isinstance(source, EngineSource):
            assert read_by_spark is not None
            reads.append(source.rows_from(first.origin, first.selection, read_by_spark))
        else:
            token = copy.snapshot_tokens[first.source]
            reads.append(source.read_split(first.origin, piece.split, token, piece.storage, first.selection))
        return MeteredRows(reads[-1], copy.meter) if copy.meter else reads[-1]

    # Spark's own reader can be heard only once.
    is_read_again = len(piece.deliveries) > 1 or (copy.plan.sets_rows_aside and read_by_spark is not None)
    with _spooled(read()) if is_read_again or len(reading) > 1 else contextlib.nullcontext() as spool:
        results = [
            [as_result(_deliver, settings, whose, each, lambda: spool or read()) for each in theirs.deliveries]
            for whose, theirs in reading
        ]
    rows = reads[-1] if reads else None
    notes = rows.notes if isinstance(rows, RowsWithNotes) else []
    return [Copied(found, notes, rows.cut if isinstance(rows, RowsWithCut) else None) for found in results]


def _deliver(settings: Settings, copy: Copy, delivery: Delivery, read: Callable[[], Rows]) -> Delivered:
    binding = bound(copy.plan, copy.epoch, settings)
    flow, sink = delivery.flow_in(binding), binding.sinks[delivery.sink]
    where = binding.writer(delivery.sink, copy.epoch), flow.table, delivery.state, delivery.split
    try:
        outgoing = counted(rows_through(flow, incoming := counted(read())))
        written = sink.load_split(*where, outgoing, copy.start)
    except BadValue:
        if not (copy.plan.sets_rows_aside and isinstance(sink, DeadLetterSink)):
            raise
        written = None
    except BadInput as error:  # Something has been touched by now.
        raise TableFault(error.cause, error.fix) from None
    if written is None:
        assert isinstance(sink, DeadLetterSink)
        with sink.open_split(*where) as writer:
            incoming = outgoing = counted(read())
            written = sift_split(flow, incoming, writer)
    traffic = Traffic(
        rows_read=written.rows if incoming.count is None else incoming.count,
        bytes_read=incoming.size_bytes,
        rows_written=written.rows,
        bytes_written=outgoing.size_bytes,
    )
    return Delivered(written, traffic)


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
