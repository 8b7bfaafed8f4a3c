"""Keeps a worker's connections to each endpoint within its share, over the driver and all task processes."""

import contextlib
import functools
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from multiprocessing.connection import Connection

from seaway.connectors.pool import database_pool
from seaway.model.messages import FEWEST_CONNECTIONS
from seaway_worker.engine.desk import DeskAddress, open_desk

_ASK, _GIVE_BACK, _GRANT, _RECALL = range(4)
_HANG_UP_S = 0.3  # For servers to notice that a process has ended.


class Permits:
    """Each process has a line to here. Its permits end with that line."""

    def __init__(self, host: str) -> None:
        self.share = FEWEST_CONNECTIONS
        self._held: dict[str, Counter[Connection]] = defaultdict(Counter)
        self._waiting: dict[str, dict[Connection, bool]] = defaultdict(dict)  # With whether it is urgent.
        self._lock = threading.Lock()
        self.desk = open_desk(host, self._serve)

    def resize(self, share: int) -> None:
        with self._lock:
            self.share = share
            for endpoint in list(self._held):
                self._settle(endpoint)

    def gauges(self) -> dict[str, float]:
        with self._lock:
            return {"connections": sum(held.total() for held in self._held.values()), "connection_share": self.share}

    def _serve(self, line: Connection) -> None:
        try:
            while True:
                kind, endpoint, urgent = line.recv()
                with self._lock:
                    if kind == _ASK:
                        self._ask(line, endpoint, urgent)
                    else:
                        self._held[endpoint] -= Counter([line])
                        self._settle(endpoint)
        finally:
            time.sleep(_HANG_UP_S)
            with self._lock:
                for endpoint in list(self._held):
                    self._held[endpoint].pop(line, None)
                    self._waiting[endpoint].pop(line, None)
                    self._settle(endpoint)

    def _ask(self, line: Connection, endpoint: str, urgent: bool) -> None:
        """Idle connections are asked for first. Then an urgent need takes one from whoever has most, then from all."""
        waiting = self._waiting[endpoint]
        was_urgent = waiting.get(line, False)
        waiting[line] = urgent or was_urgent
        self._settle(endpoint)
        if line in waiting:
            others = [other for other, _ in self._held[endpoint].most_common() if other is not line]
            for rank, other in enumerate(others):
                _tell(other, _RECALL, endpoint, urgent and (was_urgent or rank == 0))

    def _settle(self, endpoint: str) -> None:
        held, waiting = self._held[endpoint], self._waiting[endpoint]
        while waiting and held.total() < self.share:
            line = max(waiting, key=waiting.__getitem__)  # The first of the urgent.
            del waiting[line]
            held[line] += 1
            _tell(line, _GRANT, endpoint)
        if held.total() > self.share:
            for line in held:
                _tell(line, _RECALL, endpoint, urgent=True)
        if not held:
            del self._held[endpoint], self._waiting[endpoint]


class _Line:
    """The pool calls it under its own lock, so sends do not mingle."""

    def __init__(self, desk: DeskAddress, on_loss: Callable[[], None] | None) -> None:
        self._line, self._on_loss = desk.connect(), on_loss
        threading.Thread(target=self._listen, name="permits", daemon=True).start()

    def ask(self, endpoint: str, urgent: bool) -> None:
        _tell(self._line, _ASK, endpoint, urgent)

    def give_back(self, endpoint: str) -> None:
        _tell(self._line, _GIVE_BACK, endpoint)

    def _listen(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            while True:
                kind, endpoint, urgent = self._line.recv()
                if kind == _GRANT:
                    database_pool.grant(endpoint)
                else:
                    database_pool.recall(endpoint, urgent)
        if self._on_loss:
            self._on_loss()


@functools.cache
def borrow_from(desk: DeskAddress, on_loss: Callable[[], None] | None = None) -> None:
    """Before this process's first connection."""
    database_pool.lender = _Line(desk, on_loss)


def _tell(line: Connection, kind: int, endpoint: str, urgent: bool = False) -> None:
    with contextlib.suppress(OSError):  # Its reader finds out too.
        line.send((kind, endpoint, urgent))
