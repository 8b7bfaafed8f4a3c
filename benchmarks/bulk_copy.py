"""A whole `seaway sync`, against two parallel psql pipes of binary COPY."""

import subprocess
import time
from collections.abc import Callable
from functools import partial

from benchmarks import orders
from benchmarks.figures import Figure, ratios
from benchmarks.rig import Database, Rig, check_equal, new_database

ROWS = 4_000_000


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows = int(ROWS * scale)
    with new_database(rig.source_server) as source:
        source.run(orders.CREATE, orders.insert(1, rows), "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")

        def rate(copy: Callable[[Database], None]) -> float:
            with new_database(rig.target_server) as target:
                target.run("CHECKPOINT")
                started = time.monotonic()
                copy(target)
                seconds = time.monotonic() - started
                check_equal(source, target, "orders")
            return rows / seconds

        def sync(target: Database) -> None:
            rig.seaway("sync", source.url, target.url)

        rate(sync)  # Warms the cluster and the source's cache.
        copies = sync, partial(_pipes, source, rows, True), partial(_pipes, source, rows, False)
        ours, key_first, key_last = map(list, zip(*([rate(c) for c in copies] for _ in range(rounds)), strict=True))
    return [
        Figure(f"Copy {rows:,} rows: Seaway", "rows/s", ours),
        Figure("  psql pipes, key in place", "rows/s", key_first),
        Figure("  psql pipes, key added afterwards", "rows/s", key_last),
        Figure("  against the faster pipes", "", ratios(ours, list(map(max, key_first, key_last))), at_least=0.8),
    ]


def _pipes(source: Database, rows: int, key_first: bool, target: Database) -> None:
    target.run(orders.CREATE if key_first else f"CREATE TABLE orders ({orders.COLUMNS})")
    psql, processes = [str(source.server.program("psql")), "-Xq"], []
    for half in (f"id <= {rows // 2}", f"id > {rows // 2}"):
        out = f"COPY (SELECT * FROM orders WHERE {half}) TO STDOUT (FORMAT binary)"
        reader = subprocess.Popen([*psql, source.url, "-c", out], stdout=subprocess.PIPE)
        into = "COPY orders FROM STDIN (FORMAT binary)"
        processes += [reader, subprocess.Popen([*psql, target.url, "-c", into], stdin=reader.stdout)]
    if any([process.wait() for process in processes]):  # noqa: C419 (every process must be waited for)
        raise SystemExit("A psql pipe failed.")
    if not key_first:
        target.run("SET maintenance_work_mem = '128MB'", "ALTER TABLE orders ADD PRIMARY KEY (id)")
