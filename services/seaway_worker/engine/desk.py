"""An authenticated socket over which running tasks talk to the driver."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, answer_challenge, deliver_challenge

from seaway.errors import BadInput
from seaway.process import start_vital_thread

# A machine that vanishes closes nothing. With these, its lines end after 20 s.
_PROBING = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 20_000}


@dataclass(frozen=True)
class DeskAddress:
    host: str
    port: int
    key: bytes = field(repr=False)

    def connect(self) -> Connection:
        return _tuned(Client((self.host, self.port), authkey=self.key))


def open_desk(host: str, serve: Callable[[Connection], None]) -> DeskAddress:
    """Calls `serve` in a thread of its own for each task that knows the key."""
    try:
        listener, key = Listener((host, 0), backlog=64), os.urandom(32)
    except OSError as error:
        raise BadInput(
            f"The worker cannot listen for its tasks on {host}: {error.strerror}.",
            "Set spark.driver.host to an IPv4 address or a name of this machine that executors can reach.",
        ) from None

    def admit(connection: Connection) -> None:
        with connection, contextlib.suppress(OSError, EOFError, AuthenticationError, AssertionError):
            deliver_challenge(_tuned(connection), key)
            answer_challenge(connection, key)
            serve(connection)

    def accept() -> None:
        while True:
            threading.Thread(target=admit, args=(listener.accept(),), name="desk", daemon=True).start()

    start_vital_thread("desk", accept)
    return DeskAddress(host, int(listener.address[1]), key)


def _tuned(connection: Connection) -> Connection:
    with socket.socket(fileno=os.dup(connection.fileno())) as twin:
        twin.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        twin.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _PROBING.items():
            if hasattr(socket, name):
                twin.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return connection
