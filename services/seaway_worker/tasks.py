"""The one-task Spark jobs: a bundle of splits, and a pipeline that is catching up. Errors come back as results."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from seaway.cache.reader import CacheReader
from seaway.connectors.protocols import LogSource, Writer, Written
from seaway.connectors.registry import open_sink, open_source
from seaway.errors import SeawayError, TableFault, Transient
from seaway.model.plans import Connector
from seaway.model.progress import Cursor, Split, TableState
from seaway.model.tables import TableSchema
from seaway.settings import Settings
from seaway_worker.advance import Standing, Step, advance

_CATCH_UP_PATIENCE_S = 300
_log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class Copy:
    """What all splits of one first load share."""

    source: Connector
    sink: Connector
    writer: Writer
    snapshot_token: str
    start: Cursor | None


@dataclass(frozen=True)
class Piece:
    table: TableSchema
    state: TableState
    split: Split


def copy_pieces(settings: Settings, copy: Copy, pieces: Sequence[Piece]) -> list[Written | SeawayError]:
    """Stops early at an error that is not one table's own."""

    def load(piece: Piece) -> Written:
        source, sink = open_source(copy.source, settings), open_sink(copy.sink, settings)
        rows = source.read_split(piece.table, piece.split, copy.snapshot_token, piece.state.storage)
        return sink.load_split(copy.writer, piece.table, piece.state, piece.split, rows, copy.start)

    results = []
    for piece in pieces:
        results.append(as_result(load, piece))
        if not isinstance(results[-1], Written | TableFault):
            break
    return results


def catch_up(settings: Settings, standing: Standing) -> Step | SeawayError:
    def from_cache(standing: Standing) -> Step:
        source, sink = open_source(standing.plan.source, settings), open_sink(standing.plan.sink, settings)
        assert isinstance(source, LogSource)
        assert standing.plan.source_id
        with CacheReader(settings, standing.plan.source_id) as cache:
            return advance(standing, source, sink, cache.after(standing.cursor.offset), _CATCH_UP_PATIENCE_S, True)

    return as_result(from_cache, standing)


def as_result(work: Callable[..., T], *arguments: object) -> T | SeawayError:
    try:
        return work(*arguments)
    except SeawayError as error:
        return error
    except Exception as error:  # One pipeline's trouble must not fail a task that serves others.
        _log.exception("A task met an unexpected error.")
        return Transient(f"A task met an unexpected {type(error).__name__}.", "If it lasts, see the worker's log.")
