"""An authenticated socket over which running tasks talk to the driver."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, answer_challenge, deliver_challenge

from seaway.process import start_vital_thread


@dataclass(frozen=True)
class DeskAddress:
    host: str
    port: int
    key: bytes = field(repr=False)

    def connect(self) -> Connection:
        return _without_delay(Client((self.host, self.port), authkey=self.key))


def open_desk(host: str, serve: Callable[[Connection], None]) -> DeskAddress:
    """Calls `serve` in a thread of its own for each task that knows the key."""
    listener, key = Listener((host, 0), backlog=64), os.urandom(32)

    def admit(connection: Connection) -> None:
        with connection, contextlib.suppress(OSError, EOFError, AuthenticationError, AssertionError):
            deliver_challenge(_without_delay(connection), key)
            answer_challenge(connection, key)
            serve(connection)

    def accept() -> None:
        while True:
            threading.Thread(target=admit, args=(listener.accept(),), name="desk", daemon=True).start()

    start_vital_thread("desk", accept)
    return DeskAddress(host, int(listener.address[1]), key)


def _without_delay(connection: Connection) -> Connection:
    with socket.socket(fileno=os.dup(connection.fileno())) as twin:
        twin.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection
