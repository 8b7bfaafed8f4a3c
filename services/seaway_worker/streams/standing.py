"""What the driver tells a task about a streaming pipeline, and what the task answers."""

from collections import Counter
from dataclasses import dataclass, field

from seaway.changes.batch import ChangeBatch
from seaway.model.frames import Barrier, Frame
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Cursor, Phase, StagedFile, TableState
from seaway.model.public import NO_TRAFFIC, Traffic

FOLLOWING = (Phase.CATCHING_UP, Phase.LIVE)
_FRAME_OVERHEAD_BYTES = 2048


@dataclass(frozen=True)
class Standing:
    """Where a pipeline is."""

    plan: PipelinePlan
    epoch: int
    stored: Cursor  # What the sink holds.
    cursor: Cursor  # Ahead of `stored` only by frames that had nothing for this pipeline.
    tables: dict[str, TableState]  # Those that take part: they follow the log, and are at the cursor.
    store_if_idle: bool
    waits_for_barriers: bool
    stretch_bytes: int  # Of raw log in one target transaction, unless a single source transaction is larger.
    detour: "Detour | None" = None


@dataclass(frozen=True)
class Detour:
    """A step for the tables that are behind the pipeline. It starts at their own cursor."""

    until: int  # The offset of the next tables ahead.
    pipeline_cursor: Cursor


@dataclass
class Step:
    """What came of one advance."""

    cursor: Cursor
    behind: bool = False  # The cache holds more that can be applied now.
    stored: Cursor | None = None  # The pipeline's cursor, if the sink was written to.
    at_barrier: bool = False
    catalog: str | None = None  # As the last barrier has it.
    set_rows_aside: bool = False
    flushed: int = 0
    lag_ms: int = 0
    read_rows: int = 0
    read_bytes: int = 0  # Of the frames that had something for it.
    passed_bytes: int = 0  # Of all frames.
    taken_s: float = 0  # In a task.
    tables: dict[str, TableState] = field(default_factory=dict)  # The states that changed.
    changes: Counter[str] = field(default_factory=Counter)
    files: list[StagedFile] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    replaced: dict[str, int] = field(default_factory=dict)
    traffic: dict[str, Traffic] = field(default_factory=dict)  # By target id.

    def count_read(self, table_id: str, changes: ChangeBatch) -> None:
        self._count(table_id, Traffic(rows_read=len(changes), bytes_read=changes.size_bytes))

    def count_written(self, table_id: str, changes: ChangeBatch) -> None:
        self.changes[table_id] += len(changes)
        self._count(table_id, Traffic(rows_written=len(changes), bytes_written=changes.size_bytes))

    def _count(self, table_id: str, traffic: Traffic) -> None:
        self.traffic[table_id] = self.traffic.get(table_id, NO_TRAFFIC) + traffic

    def pass_barrier(self, barrier: Barrier, pipeline: str) -> None:
        self.at_barrier, self.catalog = True, barrier.catalog
        self.flushed = max(self.flushed, barrier.flushes.get(pipeline, 0))


def weight_of(frame: Frame) -> int:
    """Empty frames cost something too."""
    return frame.raw_bytes + _FRAME_OVERHEAD_BYTES


def next_turn(stored: Cursor, cursor: Cursor) -> Cursor:
    """What a write stores that does not move the pipeline."""
    return cursor.but(turn=stored.turn + 1)
