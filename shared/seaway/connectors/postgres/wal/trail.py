"""What a capture notes with each position, so that it can tell whether a server's log is the one that it has read."""

import json
from dataclasses import astuple, dataclass, replace
from typing import Self

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.timelines import History, lsn_of
from seaway.errors import NeedsOperator
from seaway.model.frames import LogPosition

_FORMAT = 1


@dataclass(frozen=True)
class Trail:
    server: str  # The running server that the position was last read from, or checked on.
    timeline: int  # 0 in a position from before trails.
    timeline_start: int
    # The last transaction that was read. Without a time, only that none has been read since this place.
    commit: int
    commit_time_us: int

    @classmethod
    def of(cls, position: LogPosition) -> Self:
        if not position.memo:
            return cls("", 0, 0, extent(position), 0)
        version, *fields = json.loads(position.memo)
        if version != _FORMAT:
            raise NeedsOperator(f"The cache holds a position of format {version}.", "Upgrade this service.")
        return cls(*fields)

    def mark(self, position: LogPosition, history: History) -> LogPosition:
        """For a position that is a plain LSN."""
        timeline, number = history.holding(extent(position)), history.holding(sql.lsn_number(position.boundary)).number
        fields = astuple(replace(self, timeline=timeline.number, timeline_start=timeline.start))
        boundary = position.boundary if number == 1 else f"{position.boundary}@{number}"
        return position.but(boundary=boundary, memo=json.dumps([_FORMAT, *fields], separators=(",", ":")))


def extent(position: LogPosition) -> int:
    """The cache depends on all of the log before this LSN. The server sends no part of a transaction before its end."""
    if position.open_transaction:
        return sql.lsn_number(position.open_transaction) + 1
    return sql.lsn_number(lsn_of(position.boundary))
