"""A database on one of the rig's PostgreSQL servers."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import psycopg2

from seaway.demo.postgres import ThrowawayPostgres


class Database:
    def __init__(self, server: ThrowawayPostgres, name: str = "postgres") -> None:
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


@contextlib.contextmanager
def new_database(server: ThrowawayPostgres) -> Iterator[Database]:
    name = f"bench_{uuid.uuid4().hex[:10]}"
    with contextlib.closing(Database(server)) as administration:
        administration.run(f"CREATE DATABASE {name}")
        with contextlib.closing(Database(server, name)) as database:
            yield database
        administration.run(f"DROP DATABASE {name} WITH (FORCE)")


def server_pid(server: ThrowawayPostgres) -> int:
    with contextlib.closing(Database(server)) as database:
        return psutil.Process(database.run("SELECT pg_backend_pid()")).ppid()
