"""Reads the jobs that arrive over HTTP, with no regard to the gateway's own variables and files."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from seaway.errors import BadInput
from seaway.jobfiles import load_job_file
from seaway.jobfiles.loading import SECTIONS
from seaway.jobs.allowing import require_allowed
from seaway.jobs.caller import remote_caller
from seaway.jobs.definition import JobDefinition, read_job
from seaway.jobs.unknown_options import UnusablePlugin, unknown_options
from seaway.settings import Settings

_FILES = {"json": "job.json", "hocon": "job.conf", "sql": "job.sql"}
_MAX_WARNINGS = 100


@dataclass(frozen=True)
class SentJob:
    job: dict[str, Any]
    definition: JobDefinition
    warnings: list[str]


def read_text(contents: bytes, syntax: str, variables: Mapping[str, str], settings: Settings) -> SentJob:
    if syntax.lower() not in _FILES:
        raise BadInput(f"There is no format {syntax[:40]!r}.", "Use json, hocon or sql.")
    with remote_caller():
        file = load_job_file(_FILES[syntax.lower()], variables, contents)
    job = {section: value for section, value in file.job.items() if section in SECTIONS}
    definition = read_job(job)
    require_allowed(definition.graph, settings)  # Looking for unknown options loads the job's plug-ins.
    try:
        unknown = list(itertools.islice(unknown_options(file.job, settings), _MAX_WARNINGS))
    except UnusablePlugin as error:
        raise file.where(error.path).error(error.cause, error.fix) from None
    warnings = [*file.warnings, *(f"{file.where(o.path)}: {o.message}" for o in unknown), *definition.warnings]
    return SentJob(job, definition, warnings[:_MAX_WARNINGS])
