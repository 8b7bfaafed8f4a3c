"""Keeps a process's connections open between splits and micro-batches, until they have been idle a while."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, Protocol, TypeVar

IDLE_EXPIRY_S = 10


class Pooled(Protocol):
    def is_reusable(self) -> bool: ...

    def close(self) -> None: ...


C = TypeVar("C", bound=Pooled)


class Pool(Generic[C]):
    def __init__(self) -> None:
        self._idle: dict[Hashable, list[tuple[C, float]]] = defaultdict(list)
        self._lock = threading.Lock()
        self._reaper: threading.Thread | None = None

    @contextlib.contextmanager
    def borrow(self, key: Hashable, connect: Callable[[], C]) -> Iterator[C]:
        """A connection that saw an error, or is left inside a transaction, is closed instead of kept."""
        connection = self._take(key) or connect()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        if not connection.is_reusable():
            connection.close()
            return
        with self._lock:
            self._idle[key].append((connection, time.monotonic()))
            if self._reaper is None:
                self._reaper = threading.Thread(target=self._reap, name="pool", daemon=True)
                self._reaper.start()

    def _take(self, key: Hashable) -> C | None:
        with self._lock:
            while self._idle.get(key):
                connection, _ = self._idle[key].pop()
                if connection.is_reusable():
                    return connection
                connection.close()
        return None

    def _reap(self) -> None:
        while True:
            time.sleep(IDLE_EXPIRY_S / 4)
            with self._lock:
                for key, idle in list(self._idle.items()):
                    while idle and time.monotonic() - idle[0][1] > IDLE_EXPIRY_S:
                        idle.pop(0)[0].close()
                    if not idle:
                        del self._idle[key]
