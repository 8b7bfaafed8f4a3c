"""The benchmarks by name, in the order in which they run."""

from collections.abc import Callable

from benchmarks.cases import (
    backlog,
    binlog_decoding,
    bulk_copy,
    cold_start,
    csv_to_parquet,
    debezium,
    gateway,
    hive_lookups,
    iceberg,
    idle,
    latency,
    many_jobs,
    many_streams,
    memory,
    mysql_backlog,
    mysql_copy,
    mysql_to_postgres,
    parquet_and_postgres,
    read_limit,
    restart,
    takeover,
    tiny_job,
    transform,
    two_workers,
    verifying,
)
from benchmarks.harness.figures import Result
from benchmarks.harness.rig import Rig

_Benchmarks = dict[str, Callable[[Rig, int, float], list[Result]]]

TARGETS: _Benchmarks = {
    "cold": cold_start.measure,
    "idle": idle.measure,
    "copy": bulk_copy.measure,
    "backlog": backlog.measure,
    "outage": backlog.measure_outage,
    "transform": transform.measure,
    "latency": latency.measure,
    "debezium": debezium.measure,
    "mysql-backlog": mysql_backlog.measure,
    "mysql-to-postgres": mysql_to_postgres.measure,
}
SHAPES: _Benchmarks = {"backlog-shapes": backlog.measure_shapes, "copy-shapes": bulk_copy.measure_shapes}
_OTHERS: _Benchmarks = {
    "two-workers": two_workers.measure,
    "memory": memory.measure,
    "csv": csv_to_parquet.measure,
    "csv-memory": memory.measure_files,
    "parquet": parquet_and_postgres.measure,
    "mysql-copy": mysql_copy.measure,
    "binlog": binlog_decoding.measure,
    "iceberg-load": iceberg.measure_load,
    "iceberg-merge": iceberg.measure_merge,
    "hive": hive_lookups.measure,
    "verify": verifying.measure,
    "limit": read_limit.measure,
    "tiny": tiny_job.measure,
    "transaction": memory.measure_transaction,
    "tables": many_streams.measure_tables,
    "streams": many_streams.measure_jobs,
    "jobs": many_jobs.measure,
    "takeover": takeover.measure,
    "restart": restart.measure,
    "gateway": gateway.measure,
}
BENCHMARKS = TARGETS | SHAPES | _OTHERS
GROUPS = {"targets": [*TARGETS, *SHAPES], "shapes": [*SHAPES]}
# They stop the shared cluster, so they need not wait for its start.
WITH_OWN_CLUSTER = {"cold", "idle", "two-workers"}
