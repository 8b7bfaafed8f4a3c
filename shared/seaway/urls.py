"""Database URLs. Unlike urllib, this accepts references and passwords that were not percent-encoded."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from seaway.errors import BadInput

MYSQL_SCHEMES = ("mysql", "mariadb")

_SCHEME = re.compile(r"((?:jdbc:)?[A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_NAME = r"(?:\[[0-9A-Fa-f:.]+\]|\$\{[^}]+\}|[^@:/?\[\],]*)"
_HOST = rf"((?:(?>{_NAME})(?::\d+)?,)*{_NAME})(?::(\d+))?"
_ADDRESS = re.compile(_HOST + r"(?:/([^?@]*))?(?:\?([\w.-]+=.*)?)?", re.DOTALL)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str  # Several stay as they are written, up to the last one's port. `addresses` takes them apart.
    port: int | None
    database: str
    user: str = ""
    password: str = field(default="", repr=False)
    parameters: dict[str, str] = field(default_factory=dict, repr=False)


def has_scheme(text: str) -> bool:
    return _SCHEME.fullmatch(text) is not None


def scheme_of(text: str) -> str:
    return text.strip().lower().removeprefix("jdbc:").partition(":")[0]


def split_credentials(text: str) -> tuple[str, str, str] | None:
    """Cuts a URL into its scheme, `user:password` and the address after the `@`, all still encoded."""
    match = _SCHEME.fullmatch(text)
    if not match:
        return None
    scheme, rest = match.groups()
    cuts = [-1, *(at.start() for at in re.finditer("@", rest))]
    # The first `@` that leaves a whole address; a later one belongs to a parameter.
    cut = next((cut for cut in cuts if _ADDRESS.fullmatch(rest, cut + 1)), cuts[-1])
    return scheme, rest[: max(cut, 0)], rest[cut + 1 :]


def parse_url(text: str) -> Url:
    parts = split_credentials(text.strip())
    address = _ADDRESS.fullmatch(parts[2]) if parts else None
    if not parts or not address or int(address[2] or 0) > 65535:
        # The text is not repeated: it may hold a password.
        scheme, usual = ("mysql", 3306) if scheme_of(text) in MYSQL_SCHEMES else ("postgresql", 5432)
        example = f"{scheme}://user:password@host:{usual}/database"
        raise BadInput("A database URL is malformed.", f"Write it as {example}.")
    user, password = split_user(parts[1])
    host, port, database, query = address.groups()
    pairs = (pair.partition("=") for pair in (query or "").split("&") if pair)
    return Url(
        scheme=parts[0].lower().removeprefix("jdbc:"),
        host=unquote(host if "," in host else host.strip("[]")),
        port=int(port) if port else None,
        database=unquote(database or ""),
        user=unquote(user),
        password=unquote(password),
        parameters={name: unquote(value) for name, _, value in pairs},
    )


def addresses(hosts: str, ports: str) -> list[Address]:
    """Both are lists with commas. A host without a port of its own has the one at its place, or the only one."""
    listed, usual = hosts.split(","), ports.split(",")
    found = []
    for entry, port in zip(listed, usual * len(listed) if len(usual) == 1 else usual, strict=False):
        own = re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry.strip())
        host, port = own.groups() if own else (entry.strip(), port.strip())
        if host and re.fullmatch(r"[0-9]{1,5}", port) and int(port) <= 65535:
            found.append(Address(host.strip("[]"), int(port)))
    if len(found) != len(listed) or len(usual) not in (1, len(listed)):
        raise BadInput("The hosts of a database URL are malformed.", "Write them as host:port,host:port.")
    return found


def split_user(credentials: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\$\{[^}]+\}|[^:]*):?(.*)", credentials, re.DOTALL)
    assert match
    return match[1], match[2]
