"""The native API's request bodies, and those of its replies that the monitor does not make."""

import json
from typing import Annotated, Any, Literal

from fastapi import Depends, Path
from pydantic import BaseModel, ConfigDict, Field

from seaway.errors import BadInput
from seaway.jobs.definition import MAX_JOB_BYTES
from seaway.model.public import MAX_NAME_LENGTH, Event, JobStatus
from seaway.monitor.board import Entry
from seaway.settings import Settings
from seaway_gateway.cluster import NotFound, TheCluster
from seaway_gateway.job_texts import SentJob, read_text

_Text = Annotated[str, Field(max_length=2000)]
Texts = Annotated[list[Annotated[str, Field(max_length=500)]], Field(max_length=200)]
_Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class Refusal(BaseModel):
    cause: str
    fix: str


REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "The request is refused, and has changed nothing."},
    503: {"model": Refusal, "description": "The cluster did not answer in time."},
}


async def _job(cluster: TheCluster, job: Annotated[str, Path(description="Its id, or a name with no slash.")]) -> Entry:
    if not (entry := await cluster.find(job)):
        raise NotFound(f"There is no job named {job[:MAX_NAME_LENGTH]!r}.", "GET /api/v1/jobs lists them.")
    return entry


TheJob = Annotated[Entry, Depends(_job)]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class JobForm(Form):
    job: Annotated[str, Field(max_length=MAX_JOB_BYTES)] | dict[str, Any] = Field(
        description="A job file's text, or a job in JSON form.",
        examples=["source { FakeSource { schema { fields { id = int } } } }\nsink { Console {} }"],
    )
    format: Literal["hocon", "json", "sql"] = Field("hocon", description="Of a text.")
    variables: dict[_Text, _Text] = Field({}, max_length=200)
    name: _Name = Field("", description="Default: the job's `job.name`.")
    strict: bool = Field(False, description="Refuse a job with warnings.")

    def read(self, settings: Settings) -> SentJob:
        text, syntax = (self.job, self.format) if isinstance(self.job, str) else (json.dumps(self.job), "json")
        sent = read_text(text.encode(), syntax, self.variables, settings)
        if self.strict and sent.warnings:
            raise BadInput(sent.warnings[0], "Correct it, or leave out `strict`.")
        return sent


class CheckForm(JobForm):
    connect: bool = Field(False, description="Also look at the databases. Changes nothing.")


class SyncForm(Form):
    """The arguments of `seaway sync`."""

    source: _Text
    target: _Text
    tables: Texts = []
    follow: bool = False
    cursor: _Text = ""
    name: _Name = ""
    update: bool = False
    exclude: Texts = []
    rename: Texts = []
    skip_columns: Texts = []
    hash_columns: Texts = Field([], description="With the gateway's SEAWAY_HASH_KEY.")
    where: Texts = []
    soft_delete: bool = False
    change_columns: bool = False
    column_types: Texts = []
    schema_changes: _Text = ""
    drop_tables: bool = False
    ignore_truncate: bool = False
    bad_rows: _Text = ""
    nul_characters: _Text = ""
    invalid_dates: _Text = ""
    accept_cascades: bool = False


class AmendmentForm(Form):
    """The options of `seaway update`."""

    tables: Texts = []
    add_tables: Texts = []
    remove_tables: Texts = []
    add_sinks: list[_Text] = Field([], max_length=20, description="URLs or folders.")
    remove_sinks: list[_Text] = Field([], max_length=20)
    env: dict[_Name, _Text] = Field({}, max_length=50)


class TablesForm(Form):
    tables: Texts = Field([], description="Patterns. Default: all.")


class RepairForm(Form):
    repair: bool = False


class VerifyForm(TablesForm, RepairForm):
    pass


class ForceForm(Form):
    force: bool = Field(False, description="Do not wait for the source's slot to be dropped.")


class WaitForm(Form):
    timeout_s: float = Field(30, ge=1, le=300)


class RestoreForm(Form):
    job: _Name = Field("", description="Default: every job of a cluster that was lost.")


class RefreshForm(Form):
    url: _Text
    password: _Text = ""


class Accepted(BaseModel):
    reply: Event
    warnings: list[str] = []


class Checked(BaseModel):
    warnings: list[str]
    unchecked: list[str] = Field(description="Sources whose tables and columns were not looked up.")
    plan: list[str] = Field(description="As `seaway explain` prints it.")


class Waited(BaseModel):
    timed_out: bool
    status: JobStatus


class Caller(BaseModel):
    admin: bool
