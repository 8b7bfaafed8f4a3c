"""Keeps a slow plug-in from holding up an event loop, which serves every job."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from seaway.errors import STILL_LOADING, BadInput
from seaway.plugins.trial import hanging

FIRST_WAIT_S = 3.0
LATER_WAIT_S = 0.3
GIVE_UP_S = 45.0
_REMEMBERED_S = 600

T = TypeVar("T")


@dataclass
class _Late:
    since: float
    work: Future[Any]


_late: dict[Hashable, _Late] = {}


def without_stalling(key: Hashable, title: str, work: Callable[[], T]) -> T:
    """Work that is late goes on in its thread, and what it has loaded makes the next call under its key quick."""
    now = time.monotonic()
    for forgotten in [name for name, late in list(_late.items()) if now - late.since > _REMEMBERED_S]:
        _late.pop(forgotten, None)
    late = _late.get(key)
    if late is None or late.work.done():
        future = _start(work)
        if wait([future], GIVE_UP_S if not _is_in_loop() else LATER_WAIT_S if late else FIRST_WAIT_S).done:
            _late.pop(key, None)
            return future.result()
        late = _late[key] = _Late(late.since if late else now, future)
    if time.monotonic() - late.since >= GIVE_UP_S:
        raise hanging(title)
    raise BadInput(f"{title} is still being loaded.", STILL_LOADING)


def _start(work: Callable[[], T]) -> Future[T]:
    """Not in a pool, whose threads a hang would use up, and which would keep the process from ending."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error if isinstance(error, Exception) else RuntimeError(type(error).__name__))

    threading.Thread(target=run, name="plug-in", daemon=True).start()
    return future


def _is_in_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
