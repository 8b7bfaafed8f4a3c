"""Finds the secrets in a job, wherever SeaTunnel's form lets them stand."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from seaway.errors import BadInput
from seaway.secrets import is_reference, seal
from seaway.settings import Settings
from seaway.urls import parse_url, split_credentials, split_user

_SECRET_NAME = re.compile(r"passw(or)?d|pwd|secret|token|credential|(access|private|api)[._-]?key|jaas", re.IGNORECASE)
_SECRET_PARAMETER = re.compile(r"([?&;]\w*(?:password|pwd)=)([^&]*)", re.IGNORECASE)


def seal_job(job: Any, settings: Settings) -> Any:
    return _replace_secrets(job, lambda secret: seal(secret, settings))


def without_secrets(job: Any) -> Any:
    return _replace_secrets(job, lambda _: "")


def _replace_secrets(value: Any, replace: Callable[[str], str], secret: bool = False) -> Any:
    if isinstance(value, dict):
        return {k: _replace_secrets(v, replace, secret or _is_secret(k, v)) for k, v in value.items()}
    if isinstance(value, list):
        return [_replace_secrets(item, replace, secret) for item in value]
    if secret and value is not None:
        return replace(str(value))
    return _replace_in_url(value, replace) if isinstance(value, str) else value


def _is_secret(name: str, value: Any) -> bool:
    if name in ("url", "base-url") and isinstance(value, str):
        try:
            parse_url(_SECRET_PARAMETER.sub("", value))
        except BadInput:  # There is no telling where a password stands in it.
            return True
    return bool(_SECRET_NAME.search(name))


def _replace_in_url(text: str, replace: Callable[[str], str]) -> str:
    if is_reference(text):
        return text
    if parts := split_credentials(text.strip()):
        scheme, credentials, address = parts
        user, password = split_user(credentials)
        if password:
            text = f"{scheme}://{user}:{replace(unquote(password))}@{address}"
    return _SECRET_PARAMETER.sub(lambda match: match[1] + replace(unquote(match[2])), text)
