"""Finds the secrets in a job, wherever SeaTunnel's form lets them stand."""

import copy
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from seaway.errors import BadInput
from seaway.jobs.shade import decode_shaded
from seaway.secrets import is_reference, resolve, seal
from seaway.settings import Settings
from seaway.urls import parse_url, split_credentials, split_user

_SECRET_WORD = r"passw(?:or)?d|pwd|secret|token|credential|(?:access|private|api)[._-]?key|jaas"
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_SECRET_PARAMETER = re.compile(r"([?&;]\w*(?:password|pwd)=)([^&]*)", re.IGNORECASE)
_SECRET_IN_QUERY = re.compile(rf"([?&][\w.-]*?(?:{_SECRET_WORD}|key|auth|sig)[\w.-]*=)([^&]*)", re.IGNORECASE)
# Their keys are the names of columns, and a column may well be called `password`.
_KEYED_BY_COLUMN = ("schema", "schema.fields", "fields", "field_mapper", "json_field", "field_type", "specific")
_SQL = ("query", "custom_sql", "where_condition")
_CIPHER = re.compile(r"(?i)es_(?:en|de)crypt")  # A transform's query that calls one may hold its key.

_DRIVER_URL = re.compile(r"\s*jdbc:(?!postgres(ql)?:)\w", re.IGNORECASE)
_REFERENCE = r"\$\{(?:env|file|sealed1):[^}]+\}"
_SETTING = rf"\s*(?=[\w.-]{{0,80}}?(?:{_SECRET_WORD}))[\w.-]+\s*="
# Drivers disagree on what ends a value. Where that is in doubt, the rest of the URL counts as the secret.
_IN_DRIVER_URL = re.compile(
    rf"""
    ^\s*jdbc:oracle:\w+:(?:{_REFERENCE}|[^/@])*/ (.+) (?=@)
    | [;:]{_SETTING} ( \s*\{{(?:[^}}]|\}}\}})*\}} | (?:{_REFERENCE}|\\.|[^;])* )
    | [?&]{_SETTING} ( [^&]* )
    | [,(/]{_SETTING} ( .* )
    | ^[^/;?]*//(?>(?:{_REFERENCE}|[^:/;?@=\[(])*): (?!\d+[/;?,][^@]*=) (.+) (?=@)
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def seal_job(job: Any, settings: Settings) -> Any:
    if isinstance(job, dict):
        job = copy.deepcopy(job)
        decode_shaded(job)  # Once sealed, a password could no longer be told from its encoding.
        if "transform" in job:
            job["transform"] = _with_queries(job["transform"], lambda q: seal(q, settings) if _CIPHER.search(q) else q)
    return _replace_secrets(job, lambda secret: seal(secret, settings))


def unseal_queries(transform: dict[str, Any], settings: Settings) -> Any:
    return _with_queries(transform, lambda query: resolve(query, settings))


def without_secrets(job: Any) -> Any:
    return _replace_secrets(job, lambda _: "")


def secrets_in(job: Any) -> list[str]:
    found: list[str] = []

    def note(secret: str) -> str:
        found.append(secret)
        return secret

    _replace_secrets(job, note)
    return [secret for secret in found if secret]


def is_driver_url(text: str) -> bool:
    """Whether a JDBC driver may have to read it. Seaway always reads PostgreSQL's URLs itself."""
    return _DRIVER_URL.match(text) is not None


def _with_queries(value: Any, replace: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {
            name: replace(inner) if name == "query" and isinstance(inner, str) else _with_queries(inner, replace)
            for name, inner in value.items()
        }
    return [_with_queries(item, replace) for item in value] if isinstance(value, list) else value


def _replace_secrets(value: Any, replace: Callable[[str], str], secret: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            name: inner
            if not secret and _is_about_data(name, inner)
            else _replace_secrets(inner, replace, secret or _is_secret(name, inner))
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_replace_secrets(item, replace, secret) for item in value]
    if secret and value is not None:
        return replace(str(value))
    return _replace_in_url(value, replace) if isinstance(value, str) else value


def _is_about_data(name: str, value: Any) -> bool:
    return name in (_KEYED_BY_COLUMN if isinstance(value, dict) else _SQL if isinstance(value, str) else ())


def _is_secret(name: str, value: Any) -> bool:
    if name in ("url", "base-url") and isinstance(value, str) and not is_driver_url(value):
        try:
            parse_url(_SECRET_PARAMETER.sub("", value))
        except BadInput:  # There is no telling where a password stands in it.
            return True
    return name == "headers" or bool(_SECRET_NAME.search(name))


def _replace_in_url(text: str, replace: Callable[[str], str]) -> str:
    if is_reference(text):
        return text
    if is_driver_url(text):
        return _IN_DRIVER_URL.sub(lambda match: _replace_as_written(match, replace), text)
    if parts := split_credentials(text.strip()):
        scheme, credentials, address = parts
        user, password = split_user(credentials)
        if password:
            text = f"{scheme}://{user}:{replace(unquote(password))}@{address}"
    parameter = _SECRET_IN_QUERY if text.strip().lower().startswith(("http://", "https://")) else _SECRET_PARAMETER
    return parameter.sub(lambda match: match[1] + replace(unquote(match[2])), text)


def _replace_as_written(match: re.Match[str], replace: Callable[[str], str]) -> str:
    """Quotes and escapes are sealed with the secret, so that its driver gets the very URL that the user wrote."""
    group = match.lastindex or 0
    return match.string[match.start() : match.start(group)] + replace(match[group])
