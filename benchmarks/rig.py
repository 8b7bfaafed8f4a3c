"""Two PostgreSQL servers and a warm cluster, shared by all benchmarks of a run."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg2

from seaway.client import Client
from seaway.demo.bank import fingerprint
from seaway.demo.postgres import ThrowawayPostgres
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings

# Otherwise the servers' own checkpoints and vacuums land in some rounds and not in others.
_POSTGRES = {"shared_buffers": "1GB", "max_wal_size": "16GB", "checkpoint_timeout": "1h", "autovacuum": "off"}
_TIMEOUT_S = 1800


class Database:
    def __init__(self, server: ThrowawayPostgres, name: str) -> None:
        self.server, self.name, self.url = server, name, server.url(name)
        self._connection = psycopg2.connect(self.url)
        self._connection.autocommit = True

    def run(self, *statements: str) -> Any:
        """Returns the first value of the last statement's result, if it has one."""
        with self._connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            row = cursor.fetchone() if cursor.description else None
        return row[0] if row else None

    def export(self, copy: str, file: Path) -> None:
        with self._connection.cursor() as cursor, file.open("wb") as output:
            cursor.copy_expert(copy, output)

    def close(self) -> None:
        self._connection.close()


@dataclass(frozen=True)
class Rig:
    settings: Settings
    cluster: LocalCluster
    client: Client
    source_server: ThrowawayPostgres
    target_server: ThrowawayPostgres

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.settings.home) as folder:
            yield Path(folder)

    def run(self, job: dict[str, Any]) -> None:
        with self.scratch() as folder:
            (folder / "bench.json").write_text(json.dumps(job))
            self.seaway("run", str(folder / "bench.json"))

    def seaway(self, *arguments: str) -> None:
        environment = os.environ | self.settings.environment()
        subprocess.run(
            [sys.executable, "-m", "seaway", *arguments], env=environment, stdout=subprocess.DEVNULL, check=True
        )


@contextlib.contextmanager
def open_rig() -> Iterator[Rig]:
    with contextlib.ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="seaway-bench-")))
        settings = Settings.load().model_copy(update={"home": home, "kafka": None})
        source, target = (cleanup.enter_context(ThrowawayPostgres(settings, _POSTGRES, native=True)) for _ in range(2))
        cluster = LocalCluster(settings)
        cleanup.callback(cluster.stop)
        cluster.start(detached=False)
        yield Rig(settings, cluster, Client(settings, _TIMEOUT_S), source, target)


@contextlib.contextmanager
def new_database(server: ThrowawayPostgres) -> Iterator[Database]:
    name = f"bench_{uuid.uuid4().hex[:10]}"
    with contextlib.closing(Database(server, "postgres")) as administration:
        administration.run(f"CREATE DATABASE {name}")
        with contextlib.closing(Database(server, name)) as database:
            yield database
        administration.run(f"DROP DATABASE {name} WITH (FORCE)")


def check_equal(source: Database, target: Database, table: str) -> None:
    if fingerprint(source.url, table) != fingerprint(target.url, table):
        raise SystemExit(f"The table {table} differs between the source and the target.")


def wait_until(condition: Callable[[], object], pause_s: float = 0.02) -> None:
    deadline = time.monotonic() + _TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("A benchmark did not finish in time.")
        time.sleep(pause_s)
