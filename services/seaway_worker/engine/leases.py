"""A task's process is not told when a pipeline ends, so it holds a pipeline's plug-ins only while tasks keep coming."""

import contextlib
import time

from seaway.connectors.registry import code_in_use
from seaway.model.plans import Connector, PipelinePlan
from seaway.settings import Settings

MAX_LEASES = 256


class Leases:
    def __init__(self) -> None:
        self._leases: dict[str, tuple[float, contextlib.ExitStack]] = {}  # By pipeline, the oldest first.

    def renew(self, plan: PipelinePlan, settings: Settings) -> list[str]:
        """Returns the pipelines whose leases have ended."""
        connectors: list[Connector] = [*plan.sources, *(node.connector for node in (*plan.transforms, *plan.sinks))]
        if own := [connector for connector in connectors if connector.fingerprint]:
            with contextlib.ExitStack() as lease:
                for connector in own:
                    lease.enter_context(code_in_use(connector, settings))
                if previous := self._leases.pop(plan.id, None):
                    previous[1].close()
                self._leases[plan.id] = time.monotonic() + settings.classloader_idle_s, lease.pop_all()
        ended = []
        for pipeline, (ends_at, lease) in list(self._leases.items()):
            if pipeline == plan.id or (ends_at > time.monotonic() and len(self._leases) <= MAX_LEASES):
                break
            del self._leases[pipeline]
            lease.close()
            ended.append(pipeline)
        return ended
