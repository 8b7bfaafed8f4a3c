import asyncio
import errno
import logging
import socket
import ssl

import uvicorn

from seaway import durable_files
from seaway.bus.admin import Admin
from seaway.bus.metrics import report_metrics
from seaway.errors import BadInput
from seaway.process import announce_ready, start_vital_thread
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from seaway_gateway.app import create_app
from seaway_gateway.cluster import Cluster
from seaway_gateway.guard import Access

_USUAL_PORT = 8080
_MAX_CONNECTIONS = 1000
_log = logging.getLogger(__name__)


class _RestingServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """Uvicorn's own looks for signals ten times a second. Only the Date header needs a tick."""
        while not await self.on_tick(0):
            await asyncio.sleep(1)


def run(settings: Settings) -> None:
    access, cluster = Access.of(settings), Cluster(settings)
    webhook = None
    if settings.webhook_url:
        from seaway_gateway.webhook import Webhook  # Slow to import.

        webhook = Webhook(settings, cluster.monitor.board)
    config = _config(settings, access, cluster)
    listener = _listen(settings)
    Admin(settings).join_cluster()
    cluster.monitor.start()
    report_metrics(settings, "gateway", *([webhook.gauges] if webhook else []))
    if webhook:
        start_vital_thread("webhook", webhook.run)
    url = _url(settings, listener.getsockname()[1])
    _log.info("Serving %s.", url)
    if not settings.kafka:
        durable_files.write_atomically(settings.local_gateway_file, url.encode())
    announce_ready()
    # Not in the main thread, where it would take over the signals.
    start_vital_thread("http", lambda: _RestingServer(config).run([listener])).join()
    raise RuntimeError("The HTTP server stopped.")


def _config(settings: Settings, access: Access, cluster: Cluster) -> uvicorn.Config:
    if settings.http_key and not settings.http_certificate:
        raise BadInput("http_key is set without http_certificate.", "Set both, or neither.")
    config = uvicorn.Config(
        create_app(cluster, access),
        log_config=None,
        lifespan="off",
        ws="none",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=_MAX_CONNECTIONS,
        ssl_certfile=settings.http_certificate,
        ssl_keyfile=settings.http_key,
    )
    try:
        if settings.http_certificate:  # With no password, a locked key is an error and not a prompt.
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.http_certificate, settings.http_key, "")
    except OSError as error:
        raise BadInput(
            f"The gateway's certificate or key cannot be used: {error.strerror}.",
            "Give http_certificate and http_key as matching PEM files without a passphrase.",
        ) from None
    return config


def _listen(settings: Settings) -> socket.socket:
    host = settings.http_host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    *tries, last = [settings.http_port] if settings.http_port else [*_last_port(settings), _USUAL_PORT, free_port()]
    for port in (*tries, last):
        try:
            listener = socket.create_server((host, port), family=family, backlog=_MAX_CONNECTIONS)
        except OSError as error:
            if port in tries and error.errno == errno.EADDRINUSE:
                continue
            raise BadInput(
                f"The gateway cannot listen on port {port} of {host}: {error.strerror}.",
                "Set SEAWAY_HTTP_PORT to a free port, and SEAWAY_HTTP_HOST to an address of this machine.",
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Its connections inherit this.
        return listener
    raise AssertionError("The last try returns or raises.")


def _last_port(settings: Settings) -> list[int]:
    """So that a browser's page outlasts a restart."""
    try:
        return [int(settings.local_gateway_file.read_text().rpartition(":")[2].partition("/")[0])]
    except (OSError, ValueError):
        return []


def _url(settings: Settings, port: int) -> str:
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(settings.http_host, settings.http_host)
    scheme = "https" if settings.http_certificate else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}{settings.http_context_path.rstrip('/')}"
