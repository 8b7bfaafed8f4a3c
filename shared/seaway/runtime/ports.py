"""Loopback ports that a server keeps across its restarts."""

import secrets
import socket
from collections.abc import Collection

from seaway.errors import NeedsOperator

LOOPBACK = "127.0.0.1"

# Below the range of outgoing connections, one of which could otherwise take the port while its server is down.
_PORTS = range(15_000, 32_000)


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_port(besides: Collection[int] = ()) -> int:
    for _ in range(200):
        port = secrets.choice(_PORTS)  # Not `random`: processes with the same seed would collide.
        if port not in besides and is_free(port):
            return port
    raise NeedsOperator(f"Cannot listen on any port of {LOOPBACK}.", "Check that the loopback interface is up.")
