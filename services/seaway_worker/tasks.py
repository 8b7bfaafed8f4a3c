"""What tasks share, and those that a stream runs outside its lane. Errors come back as results."""

import contextlib
import functools
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar

from seaway.cache.reader import CacheReader
from seaway.changes.batch import ChangeBatch
from seaway.connectors.pool import Pool
from seaway.connectors.protocols import SiftingWriter
from seaway.errors import SeawayError, Transient
from seaway.model.plans import PipelinePlan
from seaway.settings import Settings
from seaway.transforms.on_changes import with_marks
from seaway_worker.engine.bindings import bound
from seaway_worker.streams.advance import Frames, advance
from seaway_worker.streams.standing import Standing, Step, next_turn

_CATCH_UP_PATIENCE_S = 300
_cache_readers = Pool()
_log = logging.getLogger(__name__)

T = TypeVar("T")


def cache_of(settings: Settings, plan: PipelinePlan, topic_id: str) -> AbstractContextManager[CacheReader]:
    assert plan.source_id
    return _cache_readers.borrow(plan.source_id, topic_id, functools.partial(CacheReader, settings, plan.source_id))


def cached_frames(settings: Settings, standing: Standing) -> Frames:
    """After the cursor. Closing them returns their reader to its pool."""
    with cache_of(settings, standing.plan, standing.cursor.topic_id) as cache, contextlib.suppress(GeneratorExit):
        yield from cache.after(standing.cursor.offset)


def catch_up(settings: Settings, standing: Standing) -> Step | SeawayError:
    def from_cache() -> Step:
        binding = bound(standing.plan, standing.epoch, settings)
        return advance(standing, binding, cached_frames(settings, standing), _CATCH_UP_PATIENCE_S, alone=True)

    return as_result(from_cache)


@dataclass(frozen=True)
class Mending:
    table_id: str
    changes: ChangeBatch
    forgotten: Sequence[int]  # Dead letters.


def write_in_place(settings: Settings, standing: Standing, mending: Mending | None = None) -> Step | SeawayError:
    """Stores the standing's tables as they are given, only if no other step has come between."""

    def write() -> Step:
        binding, stored = bound(standing.plan, standing.epoch, settings), next_turn(standing.stored, standing.cursor)
        writer = binding.writer(0, standing.epoch)
        with binding.sinks[0].open_changes(writer, standing.stored, _CATCH_UP_PATIENCE_S) as changes:
            if mending:
                (flow, *_) = binding.targets[0][mending.table_id].flows
                if len(mending.changes):
                    changes.write(flow.table, standing.tables[mending.table_id], with_marks(flow, mending.changes))
                if mending.forgotten and isinstance(changes, SiftingWriter):
                    changes.forget(flow.table, mending.forgotten)
            files = changes.finish(stored, standing.tables).files
        return Step(standing.cursor, stored=stored, tables=standing.tables, files=files)

    return as_result(write)


def as_result(work: Callable[..., T], *arguments: object) -> T | SeawayError:
    try:
        return work(*arguments)
    except SeawayError as error:
        return error
    except Exception as error:  # One pipeline's trouble must not fail a task that serves others.
        _log.exception("A task met an unexpected error.")
        return Transient(f"A task met an unexpected {type(error).__name__}.", "If it lasts, see the worker's log.")
