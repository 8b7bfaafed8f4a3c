"""Decides who may ask what, before a route sees the request."""

import asyncio
import base64
import hmac
import ipaddress
import re
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seaway.errors import BadInput, SeawayError
from seaway.secrets import resolve
from seaway.settings import Settings
from seaway_gateway.refusals import refusal, route_of

MAX_BODY_BYTES = 2 << 20
_BODY_TIMEOUT_S = 30
_SHORTEST_TOKEN = 16
_LOOKING = ("GET", "HEAD")
_PROBES = ("/health", "/ready")
_PAGES = re.compile(r"/?|/console/[\w.-]+")  # They hold no data.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Refused(SeawayError):
    def __init__(self, status: int, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.status = status


@dataclass(frozen=True)
class Access:
    hosts: frozenset[str]
    admin_token: str = field(repr=False)
    read_token: str = field(repr=False)

    @classmethod
    def of(cls, settings: Settings) -> "Access":
        given = {"http_admin_token": settings.http_admin_token, "http_read_token": settings.http_read_token}
        tokens = {name: resolve(token, settings).strip() for name, token in given.items() if token is not None}
        for name, token in tokens.items():
            if not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", token):
                raise BadInput(
                    f"{name} is too short, or has spaces or letters beyond ASCII.",
                    f"Give {_SHORTEST_TOKEN} characters or more, such as from `openssl rand -hex 24`.",
                )
        if len(set(tokens.values())) < len(tokens):
            raise BadInput("http_read_token equals http_admin_token.", "Give each its own value.")
        if not tokens and not _is_loopback(settings.http_host):
            raise BadInput(
                f"The gateway would listen on {settings.http_host} with no token, so anyone there could run jobs.",
                "Set SEAWAY_HTTP_ADMIN_TOKEN, and SEAWAY_HTTP_READ_TOKEN for those who only look.",
            )
        hosts = frozenset(_host_name(host) for host in settings.http_hosts)
        return cls(hosts, *(tokens.get(name, "") for name in given))

    @property
    def has_tokens(self) -> bool:
        return bool(self.admin_token or self.read_token)

    def admit(self, method: str, route: str, headers: Headers) -> None:
        if route in _PROBES and method in _LOOKING:
            return
        self._check_host(headers.get("host", ""))
        if method in _LOOKING and _PAGES.fullmatch(route):
            return
        self._check_origin(headers)
        if not self.is_admin(headers):
            if not _matches(self.read_token, headers):
                raise Refused(401, "The token is missing or wrong.", "Send it as `Authorization: Bearer TOKEN`.")
            if method not in _LOOKING:
                raise Refused(403, "This token may only look.", "Use the admin token.")

    def is_admin(self, headers: Headers) -> bool:
        return not self.has_tokens or _matches(self.admin_token, headers)

    def _check_host(self, host: str) -> None:
        """A web site can point its own name at this address. It cannot know a token, though."""
        name = _host_name(host)
        if not (_is_loopback(name) or name in self.hosts or (self.has_tokens and not self.hosts)):
            raise Refused(403, "The gateway does not answer under this host name.", "Add the name to http_hosts.")

    def _check_origin(self, headers: Headers) -> None:
        origin, site = headers.get("origin"), headers.get("sec-fetch-site", "same-origin")
        if origin is None:
            is_own = site in ("same-origin", "none") or headers.get("sec-fetch-dest") == "document"
        else:
            address = origin.lower().partition("://")[2]
            is_listed = not _is_loopback(name := _host_name(address)) and name in self.hosts  # Behind a proxy.
            is_own = address == headers.get("host", "").lower() or is_listed
        if not is_own:
            raise Refused(403, "Other web sites may not use this gateway.", "Open its own console, or use a client.")


class Guard:
    def __init__(self, app: ASGIApp, access: Access, context_path: str) -> None:
        self._app, self._access, self._context_path = app, access, context_path.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": "no-cache"})
            await send(message)

        if f"{scope['path']}/".startswith(f"{self._context_path}/"):
            scope["root_path"] = self._context_path
        headers = Headers(scope=scope)
        try:
            self._access.admit(scope["method"], route_of(scope), headers)
            body = [{"type": "http.request", "body": await _body(headers, receive)}]
        except Refused as error:
            more = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {"Connection": "close"}
            await refusal(scope, error.status, error, more)(scope, receive, send_with_headers)
            return

        async def replay() -> Message:
            return body.pop() if body else await receive()

        scope["is_admin"] = self._access.is_admin(headers)
        await self._app(scope, replay, send_with_headers)


async def _body(headers: Headers, receive: Receive) -> bytes:
    too_large = Refused(413, f"The request is larger than {MAX_BODY_BYTES >> 20} MiB.", "Send less at a time.")
    if int(headers.get("content-length") or 0) > MAX_BODY_BYTES:
        raise too_large
    body, has_more = bytearray(), True
    try:
        async with asyncio.timeout(_BODY_TIMEOUT_S):
            while has_more:
                if (message := await receive())["type"] != "http.request":
                    raise Refused(400, "The request was cut short.", "Send it again.")
                body += message.get("body", b"")
                has_more = message.get("more_body", False)
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise Refused(408, f"The request did not arrive within {_BODY_TIMEOUT_S} s.", "Send it again.") from None
    return bytes(body)


def _matches(token: str, headers: Headers) -> bool:
    """SeaTunnel's tools know only Basic, so there the token is the password."""
    scheme, _, text = headers.get("authorization", "").partition(" ")
    given = text.strip().encode(errors="replace")
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return False
    return bool(token) and scheme.lower() in ("bearer", "basic") and hmac.compare_digest(given, token.encode())


def _host_name(address: str) -> str:
    match = re.fullmatch(r"\[(.*)\](?::\d+)?|([^:]*):\d+", address := address.strip().lower())
    return (match[1] or match[2] or "") if match else address


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
