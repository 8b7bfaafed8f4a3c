"""Shares one description of an endpoint's tables between all the jobs that log in to it the same way.

Lookups are answered in rounds. A round begins after its lookups arrived, and asks the source whether its catalog is
still as it was fetched. So no answer is staler than a fetch of its own would be.
"""

import threading
import time
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from seaway.connectors.protocols import CataloguedSource, CatalogVersion, VersionedCatalog
from seaway.jobs.patterns import TableIndex
from seaway.settings import Settings

_ENDPOINTS_AT_ONCE = 256
_PROBES_SHARE = 0.1  # Of the source's time.
_REST_PER_LOOKUP_S = 0.02  # In a flood, rounds grow until they are a second apart.
_CROWD_REST_S = 1
_LONGEST_REST_S = 3
_CREDIT_S = 1  # Rest that a quiet endpoint has saved up, so that a few lookups in a row do not wait.

_Login = tuple[str, str]  # An endpoint, and an access to it.


@dataclass
class _Round:
    source: CataloguedSource
    answers: list[Future[TableIndex]] = field(default_factory=list)


@dataclass
class _Entry:
    tables: TableIndex
    version: CatalogVersion | None  # Without one, it cannot serve again.
    fetched_at: float


@dataclass
class _Endpoint:
    waiting: dict[str, _Round] = field(default_factory=dict)  # By access.
    is_served: bool = False
    is_invalidated: bool = False
    rests_until: float = 0

    def owe_rest(self, seconds: float) -> None:
        self.rests_until = max(self.rests_until, time.monotonic() - _CREDIT_S) + seconds


class CatalogCache:
    """Safe across threads. An endpoint has a thread of its own while lookups wait, and one query at a time."""

    def __init__(self, settings: Settings) -> None:
        self._expire_s, self._max_tables = settings.catalog_expire_s, settings.catalog_max_tables
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_ENDPOINTS_AT_ONCE, "catalog")
        self._endpoints: dict[str, _Endpoint] = {}
        self._entries: OrderedDict[_Login, _Entry] = OrderedDict()  # The least recently used first.
        self._counts = dict.fromkeys(("hits", "misses", "fetches", "probes"), 0)

    def tables(self, source: CataloguedSource, anew: bool = False) -> Future[TableIndex]:
        """What `source.discover()` would give. `anew` first forgets what any login has seen at its endpoint."""
        answer: Future[TableIndex] = Future()
        answer.set_running_or_notify_cancel()
        with self._lock:
            endpoint = self._endpoints.setdefault(source.endpoint, _Endpoint())
            endpoint.waiting.setdefault(_access(source), _Round(source)).answers.append(answer)
            endpoint.is_invalidated |= anew
            if not endpoint.is_served:
                endpoint.is_served = True
                self._threads.submit(self._serve, source.endpoint, endpoint)
        return answer

    def gauges(self) -> dict[str, float]:
        with self._lock:
            self._trim()  # Frees what has expired even if no lookup comes.
            size = sum(len(entry.tables) for entry in self._entries.values())
            return {f"catalog_{name}_total": count for name, count in self._counts.items()} | {"catalog_tables": size}

    def _serve(self, name: str, endpoint: _Endpoint) -> None:
        while due := self._next_round(name, endpoint):
            try:
                tables = self._current(due, endpoint)
            except Exception as error:
                for answer in due.answers:
                    answer.set_exception(error)
            else:
                for answer in due.answers:
                    answer.set_result(tables)
            endpoint.owe_rest(min(_REST_PER_LOOKUP_S * (len(due.answers) - 1), _CROWD_REST_S))

    def _next_round(self, name: str, endpoint: _Endpoint) -> _Round | None:
        with self._lock:
            if not endpoint.waiting:
                endpoint.is_served = False
                return None
        time.sleep(max(endpoint.rests_until - time.monotonic(), 0))
        with self._lock:
            if endpoint.is_invalidated:
                endpoint.is_invalidated = False
                for login in [login for login in self._entries if login[0] == name]:
                    del self._entries[login]
            return endpoint.waiting.pop(next(iter(endpoint.waiting)))

    def _current(self, due: _Round, endpoint: _Endpoint) -> TableIndex:
        source, login = due.source, (due.source.endpoint, _access(due.source))
        with self._lock:
            entry = self._entries.get(login)
        if entry and not self._has_expired(entry) and self._is_unchanged(source, entry, endpoint):
            self._count(hits=len(due.answers))
        else:
            self._count(misses=len(due.answers), fetches=1)
            began = time.monotonic()
            tables, version = source.versioned() if isinstance(source, VersionedCatalog) else (source.discover(), None)
            entry = _Entry(TableIndex(tables), version, began)
        with self._lock:
            self._entries.pop(login, None)
            if entry.version and len(entry.tables) <= self._max_tables:
                self._entries[login] = entry
            self._trim()
        return entry.tables

    def _is_unchanged(self, source: CataloguedSource, entry: _Entry, endpoint: _Endpoint) -> bool:
        if not entry.version or not isinstance(source, VersionedCatalog):
            return False
        self._count(probes=1)
        began = time.monotonic()
        version = source.catalog_version(entry.version)
        endpoint.owe_rest(min((time.monotonic() - began) / _PROBES_SHARE, _LONGEST_REST_S))
        if version != entry.version:
            return False
        entry.version = version
        return True

    def _has_expired(self, entry: _Entry) -> bool:
        return time.monotonic() - entry.fetched_at >= self._expire_s

    def _trim(self) -> None:
        now, room = time.monotonic(), self._max_tables
        for login, entry in reversed(list(self._entries.items())):
            if self._has_expired(entry) or (room := room - max(len(entry.tables), 1)) < 0:
                del self._entries[login]
        for name, endpoint in list(self._endpoints.items()):
            if not endpoint.is_served and endpoint.rests_until < now - _CREDIT_S:
                del self._endpoints[name]

    def _count(self, **steps: int) -> None:
        with self._lock:
            for name, step in steps.items():
                self._counts[name] += step


def _access(source: CataloguedSource) -> str:
    """Two versions of a plug-in may describe the same tables differently, and are different modules."""
    return f"{source.discover.__module__} {source.credentials}"
