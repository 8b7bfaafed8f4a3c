"""Two PostgreSQL servers and a cluster, shared by all benchmarks of a run."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.harness.database import server_pid
from benchmarks.harness.meter import Run, measured
from seaway.client import Client
from seaway.demo.postgres import ThrowawayPostgres
from seaway.runtime.cluster import LocalCluster
from seaway.runtime.layout import SUPERVISOR
from seaway.settings import Settings

_POSTGRES = {
    # Otherwise the servers' own checkpoints and vacuums land in some rounds and not in others.
    "shared_buffers": "1GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
    # A subscription sits out Seaway's turn, and starts at once when it is enabled.
    "wal_receiver_timeout": "0",
    "wal_retrieve_retry_interval": "100ms",
}
_TIMEOUT_S = 1800


class Failed(Exception):
    """A benchmark has no figure that could be trusted."""


@dataclass(frozen=True)
class Rig:
    settings: Settings
    source_server: ThrowawayPostgres
    target_server: ThrowawayPostgres
    server_pids: tuple[int, ...]

    @cached_property
    def cluster(self) -> LocalCluster:
        return LocalCluster(self.settings)

    @cached_property
    def client(self) -> Client:
        return Client(self.settings, _TIMEOUT_S)

    def also_counting(self, *server_pids: int) -> "Rig":
        return replace(self, server_pids=(*self.server_pids, *server_pids))

    @contextlib.contextmanager
    def in_new_home(self, **settings: Any) -> Iterator["Rig"]:
        """The same servers, and a cluster that has never run. This rig's own is stopped."""
        self.cluster.stop()
        with self.scratch() as home:
            rig = replace(self, settings=self.settings.model_copy(update={"home": home, **settings}))
            try:
                yield rig
            finally:
                rig.cluster.stop()

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="seaway-bench-") as folder:
            yield Path(folder)

    def measure(self, work: Callable[[], object], pause_s: float | None = None) -> Run:
        """Counts the whole cluster, with its broker and its gateway."""
        supervisor = [pid for name, pid in self.cluster.pids().items() if name == SUPERVISOR]
        return measured(work, supervisor, self.server_pids, pause_s)

    def measure_peer(self, work: Callable[[], object], *pids: int) -> Run:
        return measured(work, pids, self.server_pids)

    def seaway(self, *arguments: str) -> None:
        command, environment = [sys.executable, "-m", "seaway", *arguments], os.environ | self.settings.environment()
        if subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode:
            raise Failed(f"seaway {arguments[0]} failed.")

    def run(self, job: Mapping[str, Any]) -> None:
        with self.scratch() as folder:
            (folder / "bench.json").write_text(json.dumps(job))
            self.seaway("run", str(folder / "bench.json"))

    @contextlib.contextmanager
    def streaming(self, job: Mapping[str, Any], name: str = "") -> Iterator[str]:
        """Yields the job's name once it is live."""
        name = self.client.submit(job, name or f"bench-{uuid.uuid4().hex[:8]}").name
        try:
            self.catch_up(name)
            yield name
        finally:
            for _ in self.client.watch(self.client.delete(name), _TIMEOUT_S):
                pass

    def catch_up(self, *jobs: str) -> None:
        if problems := [problem for status in self.client.wait_all(jobs, _TIMEOUT_S) for problem in status.problems]:
            raise Failed(f"A job has failed: {problems[0]}")


@contextlib.contextmanager
def open_rig() -> Iterator[Rig]:
    """Its cluster is not started yet."""
    with contextlib.ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="seaway-bench-")))
        settings = Settings.load().model_copy(update={"home": home, "kafka": None})
        source, target = (cleanup.enter_context(ThrowawayPostgres(settings, _POSTGRES, native=True)) for _ in range(2))
        rig = Rig(settings, source, target, (server_pid(source), server_pid(target)))
        cleanup.callback(rig.cluster.stop)
        yield rig


def wait_until(condition: Callable[[], object], pause_s: float = 0.02, timeout_s: float = _TIMEOUT_S) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise Failed(f"The work was not done within {timeout_s:g} s.")
        time.sleep(pause_s)
