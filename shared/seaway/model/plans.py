"""The work that the coordinator hands to workers and captures."""

from enum import StrEnum

from seaway.model.base import Record
from seaway.model.tables import TableSchema


class Connector(Record):
    plugin: str
    options: str  # JSON, with every secret sealed or given by reference.
    folder: str = ""  # Where its relative paths start.


class Node(Record):
    """A transform or a sink."""

    connector: Connector
    inputs: tuple[int, ...]  # Places among the pipeline's sources, followed by its transforms.


class TablePlan(Record):
    table: TableSchema
    generation: int = 1
    source: int = 0


class Action(StrEnum):
    LOOKUP = "lookup"
    CHECK = "check"
    RUN = "run"
    STOP = "stop"
    RELEASE = "release"


class PipelinePlan(Record):
    id: str
    job_id: str
    job_name: str
    revision: int = 0
    action: Action = Action.CHECK
    sources: tuple[Connector, ...]
    transforms: tuple[Node, ...] = ()  # Each comes after its inputs.
    sinks: tuple[Node, ...]  # A pipeline that follows a log has one source and one sink.
    endpoint: str  # The sources' servers, databases and users.
    catalogued: bool = False  # The catalog service looks up its tables; otherwise a worker does.
    idles: bool = False  # It keeps running after its last row.
    source_id: str | None = None  # Names the cache and the slot. A batch pipeline has neither.
    tables: tuple[TablePlan, ...] = ()
    parallelism: int | None = None
    checkpoint_interval_s: float = 10
    retry_times: int | None = None
    retry_interval_s: float = 3

    @property
    def checkpoint_key(self) -> str:
        return self.source_id or self.job_id

    def writer_id(self, sink: int) -> str:
        """Each sink keeps its own progress."""
        return f"{self.id}.{sink + 1}" if len(self.sinks) > 1 else self.id


class Interest(StrEnum):
    JOINING = "joining"
    READING = "reading"
    LEAVING = "leaving"


class Reader(Record):
    """A pipeline's share in a source's log."""

    pipeline: str
    job_name: str
    revision: int
    interest: Interest
    source: Connector
    tables: tuple[TablePlan, ...]


class CapturePlan(Record):
    source_id: str
    readers: tuple[Reader, ...]  # The one that changed last is last.
