"""The envelope around raw log messages in a source's cache."""

from enum import StrEnum

from seaway.model.base import Message, Record

FRAME_FORMAT = 1
EVERY_TABLE = "*"  # Among a frame's schemas: it holds a statement that may concern any table.


class FrameKind(StrEnum):
    DATA = "data"
    HEARTBEAT = "heartbeat"
    BARRIER = "barrier"


class LogPosition(Record):
    boundary: str  # Where the last whole transaction ends.
    open_transaction: str | None = None
    ordinal: int = 0  # Row and truncate messages of the open transaction, so far.
    memo: str = ""  # What else a capture needs to go on from here. Readers ignore it.


class TableChange(Record):
    """The log has missed changes of a table since this generation of its copy."""

    pipeline: str
    table_id: str
    generation: int
    cause: str


class Barrier(Record):
    number: int
    flushes: dict[str, int] = {}
    changes: tuple[TableChange, ...] = ()
    catalog: str = ""  # Differs from the last barrier's if a table may have appeared, changed or gone.


class Frame(Message):
    """Ends either between transactions, or inside one with no commit before it."""

    format: int = FRAME_FORMAT
    kind: FrameKind
    topic_id: str
    log_id: str  # New whenever the chain of frames cannot be continued.
    server_id: str
    sequence: int  # Rises by one along the chain.
    previous: LogPosition | None  # None in a chain's first frame.
    position: LogPosition
    commit_time_ms: int | None = None
    schemas: dict[str, bytes] = {}  # For each table inside, what the decoder needs to read it.
    barrier: Barrier | None = None
    raw_bytes: int = 0
    fragment: int = 0
    fragments: int = 1
    payload: bytes = b""

    @property
    def at_boundary(self) -> bool:
        return self.position.open_transaction is None
