"""How soon a cluster that was killed whole accepts commands, with many finished jobs on record."""

import os
import signal
import time
import uuid

from benchmarks import many_jobs, small_tables
from benchmarks.figures import Figure
from benchmarks.rig import Rig, new_database
from seaway.jobs.from_urls import sync_job
from seaway.model.public import EventType, JobState
from seaway.runtime.layout import SUPERVISOR

_NEW_JOBS = 32  # Enough to reach every partition of the coordinator.
_TARGET_S = 30


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    count, accepted_s, finished_s = max(int(many_jobs.JOBS * scale), _NEW_JOBS), [], []
    with new_database(rig.source_server) as source, new_database(rig.target_server) as target:
        small_tables.create(source, count)
        many_jobs.flood(rig, source, target, count)
        for _ in range(rounds):
            on_record = {status.id for status in rig.client.jobs()}
            tables = small_tables.names(_NEW_JOBS)
            jobs = {uuid.uuid4().hex: sync_job(source.url, target.url, [table]) for table in tables}
            began = time.monotonic()
            _kill_everything(rig)
            replies = rig.client.submit_all(jobs)
            accepted_s.append(time.monotonic() - began)
            if any(reply.type is not EventType.ACCEPTED for reply in replies):
                raise SystemExit("A job was refused after the restart.")
            if any(status.state is not JobState.FINISHED for status in rig.client.wait_all(list(jobs))):
                raise SystemExit("A job failed after the restart.")
            finished_s.append(time.monotonic() - began)
            if not on_record <= {status.id for status in rig.client.jobs()}:
                raise SystemExit("The restart lost a job.")
        small_tables.check_equal(source, target, count)
    return [
        Figure(f"Restart with {count:,} jobs: commands accepted", "s", accepted_s, at_most=_TARGET_S),
        Figure(f"  {_NEW_JOBS} new jobs finished", "s", finished_s),
    ]


def _kill_everything(rig: Rig) -> None:
    """The broker too. The supervisor stays, and starts them again."""
    for name, pid in rig.cluster.pids().items():
        if name != SUPERVISOR:
            os.kill(pid, signal.SIGKILL)
