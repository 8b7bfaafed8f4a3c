"""How closely a copy keeps to its read limit."""

import time

from benchmarks import orders
from benchmarks.figures import Figure
from benchmarks.rig import Rig, check_equal, new_database
from seaway.client import Client
from seaway.jobs.from_urls import sync_job

ROWS_PER_S, SECONDS = 5_000, 20


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows, client, shares = int(ROWS_PER_S * SECONDS * scale), Client(rig.settings), []
    with new_database(rig.source_server) as source:
        source.run(orders.CREATE, orders.insert(1, rows), "ANALYZE orders")
        for _ in range(rounds):
            with new_database(rig.target_server) as target:
                job = sync_job(source.url, target.url)
                job["env"]["read_limit.rows_per_second"] = ROWS_PER_S
                job["source"][0]["split.size"] = rows // 8
                started = time.monotonic()
                client.wait(client.submit(job).name)
                shares.append(rows / (time.monotonic() - started) / ROWS_PER_S)
                check_equal(source, target, "orders")
    return [Figure(f"Rate against a limit of {ROWS_PER_S:,} rows/s", "", shares, at_least=0.9, at_most=1.1)]
