"""The process that Spark forks its Python workers from, prepared so that a task costs little."""

import gc
import importlib
import sys
from pathlib import Path

_PRELOADED = (
    "pyspark.daemon",
    "pandas",
    "pyarrow.compute",
    "seaway.connectors.localfile.sink",
    "seaway.connectors.localfile.source",
    "seaway.connectors.localfile.reading.split_rows",
    "seaway.connectors.localfile.writing.staging",
    "seaway.connectors.mysql.binlog.decoder",
    "seaway.connectors.mysql.cdc_source",
    "seaway.connectors.mysql.rows",
    "seaway.connectors.mysql.sink",
    "seaway.connectors.postgres.writing.apply",
    "seaway.connectors.postgres.binary_read",
    "seaway.connectors.postgres.cdc_source",
    "seaway.connectors.postgres.writing.change_writer",
    "seaway.connectors.postgres.wal.decoder",
    "seaway.connectors.postgres.sink",
    "seaway.transforms.sql.transform",
    "seaway_worker.loads.copying",
    "seaway_worker.lanes.task",
    "seaway_worker.engine.parcels",
    "seaway_worker.engine.waves",
)


def _without_archives(path: list[str]) -> list[str]:
    """Spark puts its zipped sources first, which Python would compile at every start. The package has the same."""
    homes = [Path(entry).parents[2] for entry in path if entry.endswith("/pyspark/python/lib/pyspark.zip")]
    if not homes or str(homes[0].parent) not in path:
        return path
    return [entry for entry in path if not Path(entry).is_relative_to(homes[0])]


if __name__ == "__main__":
    sys.path[:] = _without_archives(sys.path)
    for module in _PRELOADED:
        importlib.import_module(module)
    # PySpark re-reads every zip file on the path before each task, and collects all garbage after it.
    importlib.invalidate_caches = lambda: None
    gc.freeze()
    sys.modules["pyspark.daemon"].manager()
