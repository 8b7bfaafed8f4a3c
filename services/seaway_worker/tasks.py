"""What tasks share, and the one that lets a pipeline catch up. Errors come back as results."""

import logging
from collections.abc import Callable
from typing import TypeVar

from seaway.cache.reader import CacheReader
from seaway.errors import SeawayError, Transient
from seaway.settings import Settings
from seaway_worker.advance import Standing, Step, advance
from seaway_worker.bindings import bound

_CATCH_UP_PATIENCE_S = 300
_log = logging.getLogger(__name__)

T = TypeVar("T")


def catch_up(settings: Settings, standing: Standing) -> Step | SeawayError:
    def from_cache() -> Step:
        assert standing.plan.source_id
        binding = bound(standing.plan, standing.epoch, settings)
        with CacheReader(settings, standing.plan.source_id) as cache:
            return advance(standing, binding, cache.after(standing.cursor.offset), _CATCH_UP_PATIENCE_S, alone=True)

    return as_result(from_cache)


def as_result(work: Callable[..., T], *arguments: object) -> T | SeawayError:
    try:
        return work(*arguments)
    except SeawayError as error:
        return error
    except Exception as error:  # One pipeline's trouble must not fail a task that serves others.
        _log.exception("A task met an unexpected error.")
        return Transient(f"A task met an unexpected {type(error).__name__}.", "If it lasts, see the worker's log.")
