"""Keeps a process's connections open between splits and steps, until they have been idle a while.

In a worker, each connection needs a permit from a lender, which keeps all the worker's processes within a cap.
"""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from seaway.errors import Transient

IDLE_EXPIRY_S = 10
_ASK_AGAIN_AFTER_S = 0.1
_URGENT_AFTER_S = 1
_SPARED_AFTER_S = 0.5  # A connection that is used more often is given up only for an urgent need.
_GIVE_UP_AFTER_S = 60


class Crowded(Transient):
    """Nothing is broken, so it does not count as a failed try."""


class Pooled(Protocol):
    def is_reusable(self) -> bool: ...

    def close(self) -> None: ...


class Lender(Protocol):
    def ask(self, endpoint: str, urgent: bool) -> None:
        """Answered, some time, by one call of `Pool.grant`, however often it was repeated meanwhile."""

    def give_back(self, endpoint: str) -> None: ...


C = TypeVar("C", bound=Pooled)


@dataclass(frozen=True)
class _Idle:
    connection: Any
    login: str
    since: float


@dataclass
class _Endpoint:
    idle: list[_Idle] = field(default_factory=list)  # The oldest first.
    working: int = 0  # Borrowed, and soon to come back.
    waiting: int = 0
    permits: int = 0  # That no connection has.
    is_recalled: bool = False


class Pool:
    def __init__(self) -> None:
        self.lender: Lender | None = None
        self._endpoints: dict[str, _Endpoint] = defaultdict(_Endpoint)
        self._changed = threading.Condition()
        self._reaper: threading.Thread | None = None

    @contextlib.contextmanager
    def borrow(self, endpoint: str, login: str, connect: Callable[[], C], for_long: bool = False) -> Iterator[C]:
        """A connection that saw an error, or is left inside a transaction, is closed instead of kept."""
        connection, is_kept = self._take(endpoint, login, not for_long), False
        try:
            connection = connection or connect()
            yield connection
            is_kept = connection.is_reusable()
        finally:
            if connection and not is_kept:
                connection.close()
            self._put_back(endpoint, _Idle(connection, login, time.monotonic()) if is_kept else None, not for_long)

    def grant(self, endpoint: str) -> None:
        with self._changed:
            self._free_permit(endpoint)

    def recall(self, endpoint: str, urgent: bool) -> None:
        """Another process waits for a permit."""
        with self._changed:
            place = self._endpoints[endpoint]
            if place.idle and (urgent or time.monotonic() - place.idle[0].since > _SPARED_AFTER_S):
                self._give_up(endpoint, place.idle.pop(0))
            elif urgent and place.working:
                place.is_recalled = True

    def _take(self, endpoint: str, login: str, is_working: bool) -> Any:
        """Returns an open connection, or None as the permit to open one."""
        with self._changed:
            place = self._endpoints[endpoint]
            self._await_permit(endpoint, place)
            place.working += is_working
            found = next((idle for idle in reversed(place.idle) if idle.login == login), None)
            if found is None and place.permits:
                place.permits -= 1
            elif place.idle:  # Another login's connection makes room.
                place.idle.remove(found := found or place.idle[0])
                if found.login == login and found.connection.is_reusable():
                    return found.connection
                found.connection.close()
            return None

    def _await_permit(self, endpoint: str, place: _Endpoint) -> None:
        started = ask_at = time.monotonic()
        place.waiting += 1
        try:
            while self.lender and not place.idle and not place.permits:
                now = time.monotonic()
                if now - started > _GIVE_UP_AFTER_S:
                    raise Crowded(f"All connections to the {endpoint} are in use.", "Wait, or raise max_connections.")
                if now >= ask_at:
                    self.lender.ask(endpoint, urgent=not place.working or now - started > _URGENT_AFTER_S)
                    ask_at = now + _ASK_AGAIN_AFTER_S
                self._changed.wait(_ASK_AGAIN_AFTER_S)
        finally:
            place.waiting -= 1

    def _put_back(self, endpoint: str, idle: _Idle | None, was_working: bool) -> None:
        with self._changed:
            place = self._endpoints[endpoint]
            place.working -= was_working
            if place.is_recalled:
                place.is_recalled = False
                self._give_up(endpoint, idle)
            elif idle is None:
                self._free_permit(endpoint)
            else:
                place.idle.append(idle)
                self._changed.notify_all()
            if self._reaper is None:
                self._reaper = threading.Thread(target=self._reap, name="pool", daemon=True)
                self._reaper.start()

    def _free_permit(self, endpoint: str) -> None:
        place = self._endpoints[endpoint]
        if place.waiting > place.permits + len(place.idle):
            place.permits += 1
            self._changed.notify_all()
        else:
            self._give_up(endpoint, None)

    def _give_up(self, endpoint: str, idle: _Idle | None) -> None:
        if idle:
            idle.connection.close()
        if self.lender:
            self.lender.give_back(endpoint)

    def _reap(self) -> None:
        while True:
            time.sleep(IDLE_EXPIRY_S / 4)
            with self._changed:
                for endpoint, place in list(self._endpoints.items()):
                    while place.idle and time.monotonic() - place.idle[0].since > IDLE_EXPIRY_S:
                        self._give_up(endpoint, place.idle.pop(0))
                    while place.permits > place.waiting:
                        place.permits -= 1
                        self._give_up(endpoint, None)
                    if place == _Endpoint():
                        del self._endpoints[endpoint]


database_pool = Pool()
