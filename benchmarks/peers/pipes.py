"""Two pipes of binary COPY from one psql to another. They share a lone table by halves, and many tables by turns."""

import os
import subprocess
import tempfile
from collections.abc import Sequence

from benchmarks.data.tables import Table
from benchmarks.harness.database import Database
from benchmarks.harness.rig import Failed, wait_until

NAME = "psql pipes"
_PIPES = 2


def copy(source: Database, target: Database, tables: Sequence[Table], key_first: bool = True) -> None:
    target.run("; ".join(table.create(key_first) for table in tables))
    pieces, processes = _pieces(source, tables), []
    # Named pipes let one pair of connections carry many tables.
    with tempfile.TemporaryDirectory() as folder:
        reads, writes = [], []
        for number, (table, rows) in enumerate(pieces):
            os.mkfifo(pipe := f"{folder}/{number}")
            reads.append(rf"--command=\copy {rows} TO '{pipe}' (FORMAT binary)")
            writes.append(rf"--command=\copy {table.name} FROM '{pipe}' (FORMAT binary)")
        psql = [str(source.server.program("psql")), "-Xq", "--set=ON_ERROR_STOP=1"]
        try:
            for first in range(_PIPES):
                for database, commands in ((source, reads), (target, writes)):
                    processes.append(subprocess.Popen([*psql, *commands[first::_PIPES], database.url]))
            wait_until(lambda: _have_ended(processes), 0.01)
        finally:
            for process in processes:
                process.kill()
    if not key_first:
        target.run("; ".join(table.add_key() for table in tables))


def _pieces(source: Database, tables: Sequence[Table]) -> list[tuple[Table, str]]:
    if len(tables) > 1:
        return [(table, table.name) for table in tables]
    (table,) = tables
    middle = source.run(f"SELECT pg_relation_size('{table.name}') / current_setting('block_size')::int / 2")
    return [(table, f"(SELECT * FROM {table.name} WHERE ctid {side} '({middle},0)')") for side in ("<", ">=")]


def _have_ended(processes: Sequence["subprocess.Popen[bytes]"]) -> bool:
    codes = [process.poll() for process in processes]
    if any(codes):
        raise Failed("A psql pipe failed.")
    return None not in codes
