"""Deadlines for calls that block, kept by one thread, since a thread for each would cost more than a small write."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

_PRECISION_S = 0.1

_pending: dict[object, tuple[float, Callable[[], None]]] = {}
_is_needed = threading.Event()
_watchers: dict[int, threading.Thread] = {}  # By process, since a fork has none.


@contextlib.contextmanager
def deadline(seconds: float, interrupt: Callable[[], None]) -> Iterator[None]:
    if os.getpid() not in _watchers:
        watcher = _watchers[os.getpid()] = threading.Thread(target=_watch, name="deadlines", daemon=True)
        watcher.start()
    _pending[ticket := object()] = time.monotonic() + seconds, interrupt
    _is_needed.set()
    try:
        yield
    finally:
        _pending.pop(ticket, None)


def _watch() -> None:
    while _pending or _is_needed.wait():
        _is_needed.clear()
        time.sleep(_PRECISION_S)
        for ticket, (ends_at, interrupt) in _pending.copy().items():
            if ends_at <= time.monotonic() and _pending.pop(ticket, None) is not None:
                interrupt()
