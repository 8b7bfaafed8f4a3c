"""The work that the coordinator hands to workers and captures."""

from enum import StrEnum

from seaway.model.base import Record
from seaway.model.tables import TableSchema


class Connector(Record):
    plugin: str
    options: str  # JSON, with every secret sealed or given by reference.


class TablePlan(Record):
    table: TableSchema
    generation: int = 1


class Action(StrEnum):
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
    source: Connector
    sink: Connector
    endpoint: str  # The source's server, database and user.
    source_id: str | None = None  # Names the cache and the slot. A batch pipeline has neither.
    tables: tuple[TablePlan, ...] = ()
    parallelism: int | None = None
    checkpoint_interval_s: float = 10
    retry_times: int | None = None
    retry_interval_s: float = 3

    @property
    def checkpoint_key(self) -> str:
        return self.source_id or self.job_id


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
