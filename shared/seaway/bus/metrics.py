"""Each service's gauges and counters, as samples in the metrics topic."""

import time
import uuid
from collections.abc import Callable, Mapping

from seaway.bus.publisher import Publisher
from seaway.bus.topics import Topic
from seaway.model.public import Sample
from seaway.process import start_vital_thread
from seaway.settings import Settings

REPEAT_INTERVAL_S = 30
_LOOK_INTERVAL_S = 1

Gauges = Callable[[], Mapping[str, float]]


def report_metrics(settings: Settings, service: str, *gauges: Gauges) -> None:
    """The gauges are read in a thread of their own. Unchanged values are only repeated to show that it is alive."""
    publisher, instance = Publisher(settings), settings.instance or uuid.uuid4().hex

    def report() -> None:
        sent, sent_at = None, 0.0
        while True:
            values = {name: float(value) for read in gauges for name, value in read().items()}
            if values != sent or time.time() - sent_at > REPEAT_INTERVAL_S:
                sent, sent_at = values, time.time()
                sample = Sample(service=service, instance=instance, time_ms=int(sent_at * 1000), values=values)
                publisher.send(Topic.METRICS, f"{service}/{instance}", sample)
            time.sleep(_LOOK_INTERVAL_S)

    start_vital_thread("metrics", report)
