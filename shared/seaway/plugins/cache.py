"""Counts the references to each fingerprint of code that this process has loaded: Python plug-ins and jars alike."""

import contextlib
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from seaway.settings import Settings

MAX_IDLE = 8


class Code(Protocol):
    """Both methods run under the cache's lock, so neither may wait."""

    def attach(self) -> None: ...

    def detach(self) -> None:
        """Must leave the code working for whoever still has its objects."""


@dataclass
class _Entry:
    code: Code
    idle_s: float
    references: int = 0
    expires_at: float = 0


class PluginCache:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._changed = threading.Condition()
        self._is_expiring = False
        self._held: ContextVar[list[set[str]]] = ContextVar("held")  # The list is emptied when its block ends.

    def __len__(self) -> int:
        return len(self._entries)

    @contextlib.contextmanager
    def using(self, fingerprint: str, code: Code, settings: Settings) -> Iterator[None]:
        with self._changed:
            if fingerprint not in self._entries:
                code.attach()
                idle_s = settings.classloader_idle_s if settings.classloader_cache_mode else 0
                self._entries[fingerprint] = _Entry(code, idle_s)
            entry = self._entries[fingerprint]
            entry.references += 1
            for held in self._held.get([]):
                if fingerprint not in held:
                    held.add(fingerprint)
                    entry.references += 1
        try:
            yield
        finally:
            self._release(fingerprint)

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Whatever the block uses, also in its asyncio tasks and through `to_thread`, stays until the block ends."""
        block: list[set[str]] = [set()]
        token = self._held.set(block)
        try:
            yield
        finally:
            with self._changed:
                for fingerprint in block.pop():
                    self._release(fingerprint)
            with contextlib.suppress(ValueError):  # An abandoned coroutine is closed in another context.
                self._held.reset(token)

    def _release(self, fingerprint: str) -> None:
        with self._changed:
            entry = self._entries[fingerprint]
            entry.references -= 1
            if entry.references:
                return
            entry.expires_at = time.monotonic() + entry.idle_s
            if self._drop_expired() is not None and not self._is_expiring:
                self._is_expiring = True
                threading.Thread(target=self._expire, name="plug-in cache", daemon=True).start()
            self._changed.notify()

    def _expire(self) -> None:
        with self._changed:
            while (wait_s := self._drop_expired()) is not None:
                self._changed.wait(wait_s)
            self._is_expiring = False

    def _drop_expired(self) -> float | None:
        """Returns the time until the next entry is due, if any is idle."""
        idle = sorted((entry.expires_at, name) for name, entry in self._entries.items() if not entry.references)
        while idle and (len(idle) > MAX_IDLE or idle[0][0] <= time.monotonic()):
            self._entries.pop(idle.pop(0)[1]).code.detach()
        return idle[0][0] - time.monotonic() if idle else None


plugin_cache = PluginCache()


def plugin_gauges() -> dict[str, float]:
    return {"active_classloader_count": len(plugin_cache)}
