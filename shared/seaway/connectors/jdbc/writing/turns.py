"""Writers in one process take turns, and a load's transaction stays open while its checkpoint completes."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from seaway.connectors.jdbc.engine import Connection
from seaway.errors import Transient

HOLD_S = 10.0  # After this the transaction is rolled back, and the commit writes the rows again.
_WAIT_S = 3600

_guard = threading.Condition()
_busy: set[str] = set()


@dataclass(frozen=True)
class Held:
    connection: Connection
    cleanup: contextlib.ExitStack  # Closes the connection and ends the turn.
    timer: threading.Timer


_held: dict[tuple[str, str], Held] = {}  # By pipeline and order.


@contextlib.contextmanager
def turn(key: str) -> Iterator[None]:
    """Any thread may end it."""
    with _guard:
        if not _guard.wait_for(lambda: key not in _busy, _WAIT_S):
            raise Transient("Another job has been writing to the target for an hour.")
        _busy.add(key)
    try:
        yield
    finally:
        with _guard:
            _busy.remove(key)
            _guard.notify_all()


def hold(pipeline: str, order: str, connection: Connection, cleanup: contextlib.ExitStack) -> None:
    timer = threading.Timer(HOLD_S, give_up, (pipeline, order))
    timer.daemon = True
    with _guard:
        _held[pipeline, order] = Held(connection, cleanup, timer)
    timer.start()


def take(pipeline: str, order: str | None = None) -> Held | None:
    """Without an order, any of the pipeline's."""
    with _guard:
        key = next((key for key in _held if key[0] == pipeline and order in (None, key[1])), None)
        held = _held.pop(key) if key else None
    if held:
        held.timer.cancel()
    return held


def give_up(pipeline: str, order: str | None = None) -> None:
    while held := take(pipeline, order):
        held.cleanup.close()
