"""A job's id, name and status as SeaTunnel has them."""

import re
from typing import Any

from seaway.errors import BadInput
from seaway.model.public import JobState, JobStatus, SavepointStage

NUMBER, NAME = "job.id", "job.name"
FINAL = ("FINISHED", "CANCELED", "FAILED", "SAVEPOINT_DONE", "UNKNOWABLE")
LARGEST_NUMBER = 2**63 - 1


def number_of(status: JobStatus) -> int:
    given = status.env.get(NUMBER, "").strip()
    return int(given) if given.isdecimal() else number_from_id(status.id)


def number_from_id(job_id: str) -> int:
    return int.from_bytes(bytes.fromhex(job_id)[:8]) & LARGEST_NUMBER


def parse_number(value: Any) -> int:
    if not re.fullmatch("[0-9]{1,19}", text := str(value).strip()) or int(text) > LARGEST_NUMBER:
        raise BadInput("The jobId is missing, or is not a 64-bit number.", "Give the one that the submission returned.")
    return int(text)


def name_of(status: JobStatus) -> str:
    """SeaTunnel's names need not be unique."""
    return status.env.get(NAME, status.name) if NUMBER in status.env else status.name


def state_of(status: JobStatus) -> str:
    is_saving = status.savepoint in (SavepointStage.STOPPING, SavepointStage.STORING)
    if status.state is JobState.PAUSING or (is_saving and status.state in (JobState.RUNNING, JobState.PAUSED)):
        return "DOING_SAVEPOINT"
    if status.state is JobState.PAUSED:
        return "SAVEPOINT_DONE"
    if status.state is JobState.CREATED and any(pipeline.waiting for pipeline in status.pipelines):
        return "PENDING"
    return status.state.value
