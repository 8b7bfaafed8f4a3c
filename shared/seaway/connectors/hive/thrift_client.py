"""Connections to a Hive Metastore."""

import contextlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from hive_metastore import ttypes
from hive_metastore.ThriftHiveMetastore import Client
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.Thrift import TException
from thrift.transport import TSocket, TTransport

from seaway.errors import BadInput, Transient

_CONNECT_MS, _ANSWER_MS = 10_000, 120_000

# Thrift's errors refuse every assignment, even of the traceback that a context manager gives them.
for _error in vars(ttypes).values():
    if isinstance(_error, type) and issubclass(_error, TException):
        _error.__setattr__ = Exception.__setattr__  # type: ignore[method-assign,assignment]


@contextlib.contextmanager
def connected(uris: str, user: str = "", client_class: Any = Client) -> Iterator[Any]:
    """To the first server that answers."""
    for socket in map(_socket, uris.split(",")):
        with contextlib.suppress(TTransport.TTransportException):
            socket.open()
            break
    else:
        raise Transient(f"The metastore {uris} cannot be reached.", "Check its address.")
    socket.setTimeout(_ANSWER_MS)
    with contextlib.closing(socket):
        client = client_class(TBinaryProtocolAccelerated(TTransport.TBufferedTransport(socket)))
        try:
            if user:
                client.set_ugi(user, [])
            yield client
        except TTransport.TTransportException as error:
            raise Transient(f"The metastore {uris} failed: {error}.", "If it lasts, check the server.") from None


def _socket(uri: str) -> Any:
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(uri.strip())).scheme == "thrift" and parts.hostname:
            socket = TSocket.TSocket(parts.hostname, parts.port or 9083)
            socket.setTimeout(_CONNECT_MS)
            return socket
    raise BadInput("A metastore's address is malformed.", "Write thrift://host:9083.")
