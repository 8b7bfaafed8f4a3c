"""A lane's one streaming query, over the caches of all its pipelines."""

import functools
import json
import shutil
import tempfile
import time
from pathlib import Path

from pyspark.errors import StreamingQueryException

from seaway.bus.security import security_of
from seaway.settings import Settings
from seaway_worker.engine.kafka_options import security_options
from seaway_worker.engine.session import Spark
from seaway_worker.lanes.task import Briefing, serve_batch

_BATCH_END_S = 1
_OPTIONS = {
    "kafka.isolation.level": "read_committed",
    "kafka.fetch.max.wait.ms": "10",  # The default of 500 shows up whole in single batches.
    "kafka.max.partition.fetch.bytes": str(8 << 20),
    "kafka.allow.auto.create.topics": "false",
    "kafka.enable.metrics.push": "false",
    "kafka.default.api.timeout.ms": "10000",
    "kafka.request.timeout.ms": "10000",
    "kafkaConsumer.pollTimeoutMs": "10000",
    "maxOffsetsPerTrigger": "600",
    # Safe, because each pipeline checks the chain of frames from its own cursor. One source's gap must not stop all.
    "failOnDataLoss": "false",
}


class LaneQuery:
    def __init__(self, spark: Spark, briefing: Briefing, starts: dict[str, int], dozes: bool) -> None:
        """One that `dozes` looks for new frames less often, since looking costs a fifth of a core."""
        self._folder = Path(tempfile.mkdtemp(prefix="lane-", dir=spark.scratch))
        records = (
            spark.session.readStream.format("kafka")
            .options(**_OPTIONS, **_access(spark, briefing.settings))
            .option("assign", json.dumps({topic: [0] for topic in starts}))
            .option("startingOffsets", json.dumps({topic: {"0": offset} for topic, offset in starts.items()}))
            .load()
            .select("topic", "offset", "value")
        )
        self._query = (
            records.mapInArrow(functools.partial(serve_batch, briefing), "nothing int")
            .writeStream.format("noop")
            .queryName(f"lane {briefing.query}")
            .trigger(processingTime="250 milliseconds" if dozes else "0 seconds")
            .option("checkpointLocation", f"file:{self._folder}")
            # The folder is never read back, so no batch needs to wait for it.
            .option("asyncProgressTrackingEnabled", "true")
            .option("asyncProgressTrackingCheckpointIntervalMs", "60000")
            .start()
        )

    def failure(self) -> StreamingQueryException | None:
        return self._query.exception()

    def stop(self) -> None:
        """Between batches if it can, since Spark ends the process of a task that it interrupts."""
        deadline = time.monotonic() + _BATCH_END_S
        while self._query.isActive and self._query.status["isDataAvailable"] and time.monotonic() < deadline:
            time.sleep(0.02)
        self._query.stop()
        shutil.rmtree(self._folder, ignore_errors=True)


def _access(spark: Spark, settings: Settings) -> dict[str, str]:
    options = {"kafka.bootstrap.servers": settings.bootstrap_servers(), "groupIdPrefix": f"{settings.cluster}.lane"}
    return options | security_options(security_of(settings), spark.sealer)
