"""What the monitor tells. These are the native API's replies."""

from typing import Literal

from pydantic import BaseModel, Field

from seaway.model.public import JobState, PipelineStatus, SavepointStage, TableStatus, Traffic


class Rates(BaseModel):
    """Per second, over the last ten."""

    rows_read: float = 0
    bytes_read: float = 0
    rows_written: float = 0
    bytes_written: float = 0


class Lag(BaseModel):
    """Capture is the half from the source's log to the cache, and apply the half from there to the target."""

    capture_s: float | None = None
    capture_bytes: int | None = None
    apply_s: float | None = Field(None, description="It counts from the commit, so it includes the capture's part.")
    apply_bytes: int | None = None

    @property
    def seconds(self) -> float | None:
        return max((half for half in (self.capture_s, self.apply_s) if half is not None), default=None)


class Concern(BaseModel):
    level: Literal["error", "warning"]
    cause: str
    fix: str = ""
    job: str = Field("", description="Empty if it is about the cluster.")
    job_id: str = ""


class Series(BaseModel):
    """Columns of equal length, since this process started."""

    time_ms: list[int] = []
    rows_read: list[float] = []
    rows_written: list[float] = []
    bytes_written: list[float] = []
    capture_lag_s: list[float] = []
    apply_lag_s: list[float] = []


class JobSummary(BaseModel):
    id: str
    name: str
    state: JobState
    savepoint: SavepointStage | None
    streaming: bool
    unfinished: bool
    submitted_ms: int
    updated_ms: int
    sources: list[str]
    sinks: list[str]
    tables: int
    rows_copied: int
    progress: float | None = Field(description="Of a copy that is under way, from 0 to 1, by the source's estimates.")
    traffic: Traffic
    rates: Rates
    lag_s: float | None
    concern: Concern | None


class JobPage(BaseModel):
    total: int = Field(description="Of the jobs that match.")
    jobs: list[JobSummary]


class Checkpoint(BaseModel):
    number: int
    time_ms: int | None = Field(description="Null if it is older than the checkpoint service's start.")


class PipelineView(BaseModel):
    status: PipelineStatus = Field(description="Without its tables.")
    traffic: Traffic
    rates: Rates
    lag: Lag
    cache_bytes: int | None
    checkpoints: list[Checkpoint] = Field(description="The last ones seen, the newest first.")


class TableView(BaseModel):
    status: TableStatus
    pipeline: str
    rates: Rates
    lag_s: float | None = Field(description="Its pipeline's, while it is live.")


class JobView(BaseModel):
    summary: JobSummary
    env: dict[str, str]
    concerns: list[Concern]
    pipelines: list[PipelineView]
    matching_tables: int
    tables: list[TableView] = Field(description="The first that match, those in trouble first.")
    series: Series


class Overview(BaseModel):
    cluster: str
    version: str
    states: dict[JobState, int]
    services: dict[str, int] = Field(description="Processes that have reported within a minute.")
    rates: Rates
    lag_s: float | None = Field(description="The largest of any job.")
    retained_bytes: int
    cache_bytes: int
    concern_count: int
    concerns: list[Concern] = Field(description="The first ones, the worst first.")
    active: list[JobSummary] = Field(description="Unfinished jobs: those furthest behind, then the busiest.")
    series: Series
