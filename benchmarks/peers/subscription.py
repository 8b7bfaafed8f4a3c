"""PostgreSQL's own logical replication, with binary values. By default its commits do not wait for the disk."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from benchmarks.data.tables import Table
from benchmarks.harness.database import Database
from benchmarks.harness.rig import wait_until
from benchmarks.peers import pipes

NAME = "a subscription"
SLOT = "bench"


@contextlib.contextmanager
def subscribed(source: Database, target: Database, tables: Sequence[Table]) -> Iterator[None]:
    """Nothing may write to the source until the block begins."""
    pipes.copy(source, target, tables)
    source.run(f"CREATE PUBLICATION {SLOT} FOR TABLE {', '.join(table.name for table in tables)}")
    options = "binary = true, streaming = parallel, copy_data = false"
    target.run(f"CREATE SUBSCRIPTION {SLOT} CONNECTION '{source.url}' PUBLICATION {SLOT} WITH ({options})")
    try:
        wait_until(lambda: _is_connected(source))
        yield
    finally:
        target.run(f"DROP SUBSCRIPTION {SLOT}")


def disable(source: Database, target: Database) -> Callable[[], object]:
    """Returns the function that enables it again."""
    target.run(f"ALTER SUBSCRIPTION {SLOT} DISABLE")
    wait_until(lambda: not _is_connected(source))
    return lambda: target.run(f"ALTER SUBSCRIPTION {SLOT} ENABLE")


def _is_connected(source: Database) -> bool:
    return bool(source.run(f"SELECT active FROM pg_replication_slots WHERE slot_name = '{SLOT}'"))
