"""How soon another instance serves the jobs of one that is killed, frozen or stopped, for each service."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

from benchmarks.data.tables import check, fingerprint
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.figures import Result, figure, result
from benchmarks.harness.rig import Rig, wait_until
from seaway.jobs.from_urls import sync_job
from seaway.members import SERVICES

_BLOWS = {"kill -9": signal.SIGKILL, "frozen": signal.SIGSTOP, "SIGTERM": signal.SIGTERM}
_TARGET_S = 15
_LOOK_EVERY_S = 0.2


def measure(rig: Rig, rounds: int, _scale: float) -> list[Result]:
    """Two streams from two databases, so that each of two captures and two workers has one."""
    with contextlib.ExitStack() as cleanup:
        sources = [cleanup.enter_context(_stream(rig)) for _ in range(2)]
        figures = []
        for service in SERVICES:
            for name, blow in _BLOWS.items():
                times = [_take_over(rig, sources, service, blow) for _ in range(rounds)]
                figures.append(figure(f"{service}, {name}", "s", *times, at_most=_TARGET_S))
        return [result("Takeover", *figures)]


@contextlib.contextmanager
def _stream(rig: Rig) -> Iterator[Database]:
    with new_database(rig.source_server) as source, new_database(rig.target_server) as target:
        source.run("CREATE TABLE pings (at timestamptz DEFAULT now())", "ALTER TABLE pings REPLICA IDENTITY FULL")
        with rig.streaming(sync_job(source.url, target.url, follow=True), source.name):
            yield source
            rig.catch_up(source.name)
            check(target, {"pings": fingerprint(source, "TABLE pings")})


def _take_over(rig: Rig, sources: Sequence[Database], service: str, blow: signal.Signals) -> float:
    def owned() -> list[tuple[str, ...]]:
        return [member.owns for member in rig.client.members() if member.service == service]

    _await_service(rig, sources)
    everything = owned()
    with _second_instance(rig, service) as process:
        wait_until(lambda: len(shares := owned()) == 2 and all(shares), _LOOK_EVERY_S)
        _await_service(rig, sources)
        began = time.monotonic()
        (os.kill if blow is signal.SIGTERM else os.killpg)(process.pid, blow)
        wait_until(lambda: owned() == everything, _LOOK_EVERY_S)
        _await_service(rig, sources)
        return time.monotonic() - began


def _await_service(rig: Rig, sources: Sequence[Database]) -> None:
    """Needs every service: the catalog reads anew, and a new row and a flush pass through the other four."""
    for source in sources:
        source.run("INSERT INTO pings DEFAULT VALUES")
        rig.client.refresh_catalog(source.url)
    rig.catch_up(*(source.name for source in sources))


@contextlib.contextmanager
def _second_instance(rig: Rig, service: str) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "seaway", "service", service]
    environment = os.environ | rig.settings.environment() | {"SEAWAY_INSTANCE": "second"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
