"""A local TCP proxy in front of a test's own server."""

import contextlib
import socket
import threading

from seaway.runtime.ports import LOOPBACK


class Proxy:
    def __init__(self, server):
        self.server = server  # Replace it to move new connections to another.
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._frozen = [], set()
        self._is_mute = False
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self.disconnect()

    def url(self, database=""):
        return self.server.url(database).replace(f":{self.server.port}/", f":{self.port}/")

    def freeze(self):
        """The connections that are open now pass nothing any more, and stay open."""
        self._frozen.update(self._sockets)

    def answer_none(self):
        """New connections are accepted, and then hear nothing."""
        self._is_mute = True

    @contextlib.contextmanager
    def stalled(self):
        """What is sent during the block arrives after it, even if its sender has given up."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def disconnect(self):
        connections, self._sockets = self._sockets, []
        for connection in connections:
            _hang_up(connection)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self._is_mute:
                    self._sockets.append(near)
                    continue
                try:
                    far = socket.create_connection((self.server.host, self.server.port))
                except OSError:
                    near.close()
                    continue
                for end in (near, far):  # Before anyone can close them.
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += near, far
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and source not in self._frozen:
                self._flowing.wait()
                target.sendall(data)
        if source not in self._frozen:
            _hang_up(target)


def _hang_up(connection):
    with contextlib.suppress(OSError), connection:
        connection.shutdown(socket.SHUT_RDWR)
