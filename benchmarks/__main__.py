import argparse
import os

from benchmarks import (
    backlog,
    binlog_decoding,
    bulk_copy,
    csv_to_parquet,
    debezium,
    gateway,
    hive_lookups,
    iceberg,
    latency,
    many_jobs,
    many_streams,
    memory,
    mysql_backlog,
    mysql_copy,
    parquet_and_postgres,
    read_limit,
    restart,
    takeover,
    tiny_job,
    two_workers,
    verifying,
)
from benchmarks.rig import open_rig

BENCHMARKS = {
    "copy": bulk_copy.measure,
    "two-workers": two_workers.measure,
    "backlog": backlog.measure,
    "latency": latency.measure,
    "memory": memory.measure,
    "csv": csv_to_parquet.measure,
    "csv-memory": memory.measure_files,
    "parquet": parquet_and_postgres.measure,
    "mysql-copy": mysql_copy.measure,
    "mysql-backlog": mysql_backlog.measure,
    "binlog": binlog_decoding.measure,
    "debezium": debezium.measure,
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measures Seaway against its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of rows and changes")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark named {unknown.pop()}")
    print(f"{os.cpu_count()} cores. Medians, with each round in brackets.", flush=True)
    with open_rig() as rig:
        for name in arguments.names or BENCHMARKS:
            for figure in BENCHMARKS[name](rig, arguments.rounds, arguments.scale):
                print(figure, flush=True)


main()
