# /// script
# requires-python = ">=3.11"
# dependencies = ["connectorx", "dlt[parquet,postgres,sql-database]>=1.31", "pymysql[rsa]"]
# ///
"""Copies MySQL's `orders` to PostgreSQL with dlt, once for each line of input. It runs in an environment of its own."""

import json
import os
import sys
import tempfile

_CORES = os.cpu_count() or 1
_CHUNK_ROWS = 100_000
_SETTINGS = {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "RUNTIME__LOG_LEVEL": "ERROR",
    "DATA_WRITER__FILE_MAX_ITEMS": str(_CHUNK_ROWS),  # Several files load at once.
    "DATA_WRITER__DISABLE_COMPRESSION": "true",
    "LOAD__WORKERS": str(_CORES),
}


def main() -> None:
    os.environ.update(_SETTINGS)  # Before dlt is imported, so that it never sends telemetry.
    import dlt
    from dlt.sources.sql_database import sql_table

    for line in sys.stdin:
        source, target = json.loads(line)
        reading = {"conn": source, "return_type": "arrow_stream", "partition_on": "id", "partition_num": _CORES}
        login = source.replace("mysql:", "mysql+pymysql:", 1)
        table = sql_table(login, "orders", backend="connectorx", backend_kwargs=reading, chunk_size=_CHUNK_ROWS)
        with tempfile.TemporaryDirectory() as folder:
            destination = dlt.destinations.postgres(target, create_indexes=False)
            pipeline = dlt.pipeline("bench", pipelines_dir=folder, destination=destination, dataset_name="public")
            pipeline.run(table, loader_file_format="csv")  # Loaded by COPY.
        print("done", flush=True)


if __name__ == "__main__":
    main()
