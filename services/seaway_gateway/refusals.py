"""An error in the form that its API has."""

import json
from collections.abc import Mapping

from starlette.responses import Response
from starlette.types import Scope

from seaway.errors import SeawayError

NATIVE = "/api/"


def is_native(scope: Scope) -> bool:
    return route_of(scope).startswith(NATIVE)


def refusal(scope: Scope, status: int, error: SeawayError, headers: Mapping[str, str] | None = None) -> Response:
    body = {"cause": error.cause, "fix": error.fix} if is_native(scope) else {"status": "fail", "message": str(error)}
    return Response(json.dumps(body), status, headers, "application/json")


def route_of(scope: Scope) -> str:
    """The path without the context path."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))
