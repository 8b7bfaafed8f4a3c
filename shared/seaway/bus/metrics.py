"""Each service's gauges and counters, as samples in the metrics topic."""

import os
import socket
import time
from collections.abc import Callable, Mapping

import psutil

from seaway.bus.publisher import Publisher
from seaway.bus.topics import Topic
from seaway.model.public import Sample
from seaway.process import start_vital_thread
from seaway.settings import Settings

REPEAT_INTERVAL_S = 30
_LOOK_INTERVAL_S = 1
_SUBJECTS_PER_S = 200

Gauges = Callable[[], Mapping[str, float]]
Subjects = Callable[[], Mapping[str, Mapping[str, float]]]


def report_metrics(settings: Settings, service: str, *gauges: Gauges, subjects: Subjects = dict) -> None:
    """The gauges are read in a thread of their own. Unchanged values are only repeated to show that it is alive."""
    publisher, instance = Publisher(settings), settings.instance or f"{socket.gethostname()}-{os.getpid()}"

    def report() -> None:
        sent, sent_at, process = None, 0.0, psutil.Process()
        while True:
            values = {name: float(value) for read in gauges for name, value in read().items()}
            about = {name: dict(its) for name, its in subjects().items()}
            if (values, about) != sent or time.time() - sent_at > REPEAT_INTERVAL_S:
                sent, sent_at = (values, about), time.time()
                sample = Sample(
                    service=service,
                    instance=instance,
                    time_ms=int(sent_at * 1000),
                    values=values | _process_gauges(process),
                    subjects=about,
                )
                publisher.send(Topic.METRICS, f"{service}/{instance}", sample)
            time.sleep(max(_LOOK_INTERVAL_S, len(about) / _SUBJECTS_PER_S))

    start_vital_thread("metrics", report)


def is_fresh(sample: Sample, now: float) -> bool:
    return now - sample.time_ms / 1000 < 2 * REPEAT_INTERVAL_S


def _process_gauges(process: psutil.Process) -> dict[str, float]:
    memory = psutil.virtual_memory()
    return {
        "process_cpu_seconds_total": time.process_time(),
        "process_cpu_share": process.cpu_percent() / 100,  # Of one core, since the last sample.
        "process_resident_bytes": process.memory_info().rss,
        "process_threads": process.num_threads(),
        "machine_processors": os.cpu_count() or 0,
        "machine_memory_bytes": memory.total,
        "machine_memory_free_bytes": memory.available,
        "machine_load": psutil.getloadavg()[0],
    }
