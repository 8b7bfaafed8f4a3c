"""Answers an orchestrator's probes on a port of the service's own."""

import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import AF_INET, AF_INET6

from seaway.errors import BadInput

_PATIENCE_S = 5


def serve_probes(host: str, port: int, is_ready: Callable[[], bool]) -> None:
    """Any answer means health, since a failure of a vital thread ends the process."""

    class Handler(BaseHTTPRequestHandler):
        timeout = _PATIENCE_S

        def do_GET(self) -> None:
            status = {"/health": 200, "/ready": 200 if is_ready() else 503}.get(self.path, 404)
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_: object) -> None:
            return

    class Server(ThreadingHTTPServer):
        address_family = AF_INET6 if ":" in host else AF_INET

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise BadInput(
            f"Cannot answer health checks on port {port} of {host}: {error.strerror}.",
            "Give each service of a machine its own health_port.",
        ) from None
    threading.Thread(target=server.serve_forever, args=[None], name="probes", daemon=True).start()
