"""How soon a cluster that was killed whole accepts commands, with many finished jobs on record."""

import os
import signal
import time
import uuid

from benchmarks.cases import many_jobs
from benchmarks.data.tables import ORDERS, SMALL_ROWS, check_equal, filled
from benchmarks.harness.database import new_database
from benchmarks.harness.figures import Result, figure, result
from benchmarks.harness.rig import Failed, Rig
from seaway.jobs.from_urls import sync_job
from seaway.model.public import EventType, JobState
from seaway.runtime.layout import SUPERVISOR

_NEW_JOBS = 32  # Enough to reach every partition of the coordinator.
_TARGET_S = 30


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    count, accepted_s, finished_s = max(int(many_jobs.JOBS * scale), _NEW_JOBS), [], []
    tables = ORDERS.times(count)
    with filled(rig, tables, SMALL_ROWS) as source, new_database(rig.target_server) as target:
        many_jobs.flood(rig, source, target, tables)
        for _ in range(rounds):
            on_record = {status.id for status in rig.client.jobs()}
            jobs = {uuid.uuid4().hex: sync_job(source.url, target.url, [table.name]) for table in tables[:_NEW_JOBS]}
            began = time.monotonic()
            _kill_everything(rig)
            replies = rig.client.submit_all(jobs)
            accepted_s.append(time.monotonic() - began)
            if any(reply.type is not EventType.ACCEPTED for reply in replies):
                raise Failed("A job was refused after the restart.")
            if any(status.state is not JobState.FINISHED for status in rig.client.wait_all(list(jobs))):
                raise Failed("A job failed after the restart.")
            finished_s.append(time.monotonic() - began)
            if not on_record <= {status.id for status in rig.client.jobs()}:
                raise Failed("The restart lost a job.")
        check_equal(source, target, tables)
    accepted = figure("commands accepted", "s", *accepted_s, at_most=_TARGET_S)
    return [
        result(f"Restart with {count:,} jobs", accepted, figure(f"{_NEW_JOBS} new jobs finished", "s", *finished_s))
    ]


def _kill_everything(rig: Rig) -> None:
    """The broker too. The supervisor stays, and starts them again."""
    for name, pid in rig.cluster.pids().items():
        if name != SUPERVISOR:
            os.kill(pid, signal.SIGKILL)
