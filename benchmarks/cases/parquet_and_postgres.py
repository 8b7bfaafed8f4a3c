"""A table to Parquet and back, against Spark's JDBC source and writer, tuned."""

import shutil
from pathlib import Path

from benchmarks.cases.bulk_copy import copied
from benchmarks.cases.csv_to_parquet import check_same_files
from benchmarks.data.tables import ORDERS, filled, fingerprints
from benchmarks.harness.database import Database
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from benchmarks.peers import spark

ROWS = 4_000_000


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows = int(ROWS * scale)
    with (
        rig.scratch() as folder,
        filled(rig, [ORDERS], rows) as source,
        spark.session(rig.settings) as (session, jvm),
    ):
        ours, theirs, expected = folder / "seaway", folder / "spark", fingerprints(source, [ORDERS])

        def export() -> dict[str, Run]:
            for written in (ours, theirs):
                shutil.rmtree(written, ignore_errors=True)
            job = {"source": [_jdbc(source) | {"table_path": "orders"}], "sink": [_files(ours)]}
            runs = {
                SEAWAY: rig.measure(lambda: rig.run(job)),
                spark.JDBC: rig.measure_peer(
                    lambda: spark.read_postgres(session, source, rows).write.parquet(str(theirs)), jvm
                ),
            }
            check_same_files(ours, theirs)
            return runs

        def load_with_seaway(target: Database) -> Run:
            target.run(ORDERS.create())
            job = {"source": [_files(theirs)], "sink": [_jdbc(target) | {"table": "orders"}]}
            return rig.measure(lambda: rig.run(job))

        def load_with_spark(target: Database) -> Run:
            target.run(ORDERS.create())
            return rig.measure_peer(lambda: spark.write_postgres(session.read.parquet(str(theirs)), target), jvm)

        def load() -> dict[str, Run]:
            return {SEAWAY: copied(rig, expected, load_with_seaway), spark.JDBC: copied(rig, expected, load_with_spark)}

        return [
            compared(title, rows, "rows", in_turns(rounds, one_round), {spark.JDBC: 2})
            for title, one_round in (("PostgreSQL to Parquet", export), ("Parquet to PostgreSQL", load))
        ]


def _jdbc(database: Database) -> dict[str, str]:
    return {"plugin_name": "Jdbc", "url": database.url}


def _files(folder: Path) -> dict[str, str]:
    return {"plugin_name": "LocalFile", "path": str(folder), "file_format_type": "parquet"}
