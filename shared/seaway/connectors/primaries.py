"""Finds the primary among a URL's hosts, and notices when another server has taken its place."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from seaway.errors import SeawayError, Transient
from seaway.urls import Address

LOOK_INTERVAL_S = 5.0
_TRUSTED_FOR_S = 30  # A connection says nothing when its address moves on to another server.
_RIVALS_WAIT_S = 1.0  # Once a primary has answered, so that a host that is dead costs little.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sighting:
    address: Address
    identity: str
    rank: int  # Higher on a primary that was promoted later, if the server can tell.
    at: float

    @property
    def is_recent(self) -> bool:
        return time.monotonic() - self.at < _TRUSTED_FOR_S


class Member(Protocol):
    sighting: Sighting | None

    def close(self) -> None: ...


M = TypeVar("M", bound=Member)

# By endpoint, for the whole process.
_last_seen: dict[str, str] = {}
_chosen: dict[str, Sighting] = {}


class Group(Generic[M]):
    """The servers that one URL may lead to."""

    def __init__(self, endpoint: str, addresses: Sequence[Address], role: str, reach: Callable[[Address], M]) -> None:
        """`reach` gives a connection with its sighting, or raises Transient if that server will not do."""
        self._endpoint, self._addresses, self._role, self._reach = endpoint, addresses, role, reach

    def connect(self, anew: bool = False) -> M:
        """Unless `anew`, it first tries the host that was chosen lately."""
        connection = self._reach(self._addresses[0]) if len(self._addresses) == 1 else self._primary(anew)
        _last_seen[self._endpoint] = _sighting(connection).identity
        return connection

    @contextlib.contextmanager
    def current(self, borrow: Callable[[], AbstractContextManager[M]]) -> Iterator[M]:
        """Passes over pooled connections that may lead to an earlier primary."""
        while True:
            with borrow() as connection:
                seen = connection.sighting
                if seen and seen.is_recent and seen.identity == _last_seen.get(self._endpoint):
                    yield connection
                    return
                connection.close()

    def identity(self) -> str:
        """Of the server that a new connection leads to."""
        with contextlib.closing(self.connect(anew=True)) as connection:
            return _sighting(connection).identity

    def _primary(self, anew: bool) -> M:
        if not anew and (chosen := _chosen.get(self._endpoint)) and chosen.is_recent:
            with contextlib.suppress(Transient):
                return self._reach(chosen.address)
        _chosen.pop(self._endpoint, None)
        threads = ThreadPoolExecutor(len(self._addresses), "primary")
        tries = [threads.submit(self._reach, address) for address in self._addresses]
        threads.shutdown(wait=False)
        best = None
        try:
            if any(not done.exception() for done in as_completed(tries)):
                wait(tries, _RIVALS_WAIT_S)
            best = self._best([done for done in tries if done.done()])
            _chosen[self._endpoint] = _sighting(best.result())
            return best.result()
        finally:
            for other in tries:
                if other is not best:
                    other.add_done_callback(_close)

    def _best(self, tries: list[Future[M]]) -> Future[M]:
        refusals = [error for done in tries if (error := done.exception())]
        if unexpected := next((error for error in refusals if not isinstance(error, SeawayError)), None):
            raise unexpected
        found = {done: _sighting(done.result()) for done in tries if not done.exception()}
        if not found:
            said = [error for error in refusals if isinstance(error, SeawayError)]
            causes, fixes = (error.cause for error in said), dict.fromkeys(error.fix for error in said)
            raise Transient(f"No host of the {self._role} answers as its primary. {' '.join(causes)}", " ".join(fixes))
        best, leader = max(found.items(), key=lambda entry: entry[1].rank)
        for rival in found.values():
            if rival.rank == leader.rank and rival.identity != leader.identity:
                raise Transient(
                    f"Both {leader.address} and {rival.address} accept writes as the {self._role}.",
                    "Stop the one that is not the primary, or make it a read-only replica.",
                )
        return best


class Lookout:
    """Ends the reading of a log once the URL leads to another server. The old one may be idle, or frozen, for ever."""

    def __init__(self, identity_now: Callable[[], str], identity: str, interrupt: Callable[[], None]) -> None:
        self._identity_now, self._identity, self._interrupt = identity_now, identity, interrupt
        self._is_over, self._lock = threading.Event(), threading.Lock()
        threading.Thread(target=self._watch, name="lookout", daemon=True).start()

    def close(self) -> None:
        """Nothing is interrupted after this."""
        with self._lock:
            self._is_over.set()

    def _watch(self) -> None:
        while not self._is_over.wait(LOOK_INTERVAL_S):
            with contextlib.suppress(SeawayError):  # While there is no other, the old one is as good as any.
                if self._identity_now() != self._identity:
                    break
        with self._lock:
            if not self._is_over.is_set():
                _log.warning("Another server has taken the place of a source.")
                self._interrupt()


def _sighting(connection: Member) -> Sighting:
    assert connection.sighting
    return connection.sighting


def _close(done: Future[M]) -> None:
    if not done.exception():
        done.result().close()
