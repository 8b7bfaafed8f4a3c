"""A task's process may lack its worker's files, variables and key, so it has the worker call what needs them."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


class Principal(Protocol):
    """The worker, as its task sees it."""

    @property
    def is_remote(self) -> bool:
        """Whether it may run on another machine."""

    def scratch(self) -> Path:
        """A folder on the task's machine, for what it has fetched."""

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any: ...


_principal: Principal | None = None


def work_for(principal: Principal) -> None:
    global _principal
    _principal = principal


def remote_principal() -> Principal | None:
    """None outside tasks, and in those of local mode."""
    return _principal if _principal and _principal.is_remote else None


def delegated(function: Callable[P, T]) -> Callable[P, T]:
    """In a task, it runs on the worker, with the worker's settings. It takes no keywords, and must be importable."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return _principal.call(call, arguments) if _principal else cast(Any, function)(*arguments)

    return cast(Callable[P, T], call)
