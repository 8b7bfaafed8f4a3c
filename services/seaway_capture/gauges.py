"""How far the capture of one source is behind its log."""

import time
from collections.abc import Sequence

from seaway.connectors.protocols import Packet

_IDLE_AFTER_S = 2


class CaptureGauges:
    def __init__(self) -> None:
        self.unread_bytes: int | None = None
        self.failing_since: float | None = None
        self._lag_s = self._cached_at = 0.0
        self._cached_bytes = 0

    def cached(self, packets: Sequence[Packet]) -> None:
        self._cached_at = time.time()
        self._cached_bytes += sum(len(packet.payload) for packet in packets)
        if commit_time_ms := packets[-1].commit_time_ms:
            self._lag_s = max(self._cached_at - commit_time_ms / 1000, 0)

    def values(self) -> dict[str, float]:
        """While the log cannot be read, anything may have been committed since it last could."""
        now, failing_since = time.time(), self.failing_since
        lag_s = self._lag_s if now - self._cached_at < _IDLE_AFTER_S else 0
        values = {"lag_s": round(now - failing_since) if failing_since else lag_s, "cached_bytes": self._cached_bytes}
        return values if self.unread_bytes is None else values | {"unread_bytes": self.unread_bytes}
