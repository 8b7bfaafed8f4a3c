"""Puts the routes together."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from seaway.errors import BadInput, SeawayError, Transient
from seaway_gateway import exporting, native_commands, native_views, seatunnel_jobs, seatunnel_nodes
from seaway_gateway.cluster import Cluster, NotFound
from seaway_gateway.guard import Access, Guard
from seaway_gateway.native_forms import REFUSALS
from seaway_gateway.refusals import is_native, refusal

_CONSOLE = Path(__file__).with_name("console")
_FIRST_VERSION = "/hazelcast/rest/maps"


def create_app(cluster: Cluster, access: Access) -> ASGIApp:
    app = FastAPI(
        title="Seaway",
        version=cluster.monitor.version,
        summary="With tokens set, send `Authorization: Bearer TOKEN`. The read-only token allows GET.",
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # Both pages would load scripts from other hosts.
        redoc_url=None,
    )
    app.state.cluster = cluster
    for router in (native_views.router, native_commands.router):
        app.include_router(router, prefix="/api/v1", responses=REFUSALS)
    for router in (seatunnel_jobs.router, seatunnel_nodes.router):
        app.include_router(router, tags=["SeaTunnel"])
        app.include_router(router, prefix=_FIRST_VERSION, include_in_schema=False)
    app.include_router(exporting.router, tags=["Monitoring"])
    app.include_router(exporting.router, prefix="/hazelcast/rest/instance", include_in_schema=False)
    app.add_api_route("/", _console, methods=["GET", "HEAD"], include_in_schema=False)
    app.mount("/console", StaticFiles(directory=_CONSOLE))
    for kind in (SeawayError, HTTPException, RequestValidationError, UnicodeError, Exception):
        app.add_exception_handler(kind, _refuse)
    return Guard(app, access, cluster.settings.http_context_path)


async def _console() -> FileResponse:
    return FileResponse(_CONSOLE / "index.html")


async def _refuse(request: Request, error: Exception) -> Response:
    scope, native = request.scope, is_native(request.scope)
    match error:
        case BadInput():
            return refusal(scope, 404 if isinstance(error, NotFound) else 400, error)
        case SeawayError():
            return refusal(scope, (503 if isinstance(error, Transient) else 409) if native else 500, error)
        case HTTPException():
            known = SeawayError(f"{error.detail}.", "/api/v1/openapi.json lists the routes.")
            return refusal(scope, error.status_code, known, error.headers)
        case RequestValidationError():
            first = error.errors()[0]  # Its input may be a secret, and is not repeated.
            cause = f"The request's {'.'.join(map(str, first['loc']))[:200]} is not valid: {first['msg']}."
            return refusal(scope, 400, BadInput(cause, "Correct it. A body must be JSON, sent as application/json."))
        case UnicodeError():
            return refusal(scope, 400, BadInput("The request holds text that is not Unicode.", "Send UTF-8."))
    return refusal(scope, 500, SeawayError(f"An unexpected {type(error).__name__}.", "See the gateway's log."))
