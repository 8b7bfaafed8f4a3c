"""Whose machine a job is read on. The CLI's user owns it; the gateway's callers must not see its variables or files."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

_is_remote = ContextVar("is_remote", default=False)


def is_remote() -> bool:
    return _is_remote.get()


def variables() -> Mapping[str, str]:
    return {} if is_remote() else os.environ


@contextlib.contextmanager
def remote_caller() -> Iterator[None]:
    token = _is_remote.set(True)
    try:
        yield
    finally:
        _is_remote.reset(token)
