"""Timelines. Each promotion starts one, and the same LSN can mean different things on two of them.

A position reads `0/1A2B3C@2`. The timeline may be left out, as it is from positions on the first.
"""

import re
from dataclasses import dataclass

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.errors import NeedsOperator


def present(connection: Connection) -> int:
    """Of a primary. 0 if it does not tell, as a hosted one may not."""
    try:
        return int(connection.value("SELECT pg_walfile_name(pg_current_wal_flush_lsn())")[:8], 16)
    except NeedsOperator:
        return 0


def lsn_of(position: str) -> str:
    return position.partition("@")[0]


def has_reached(position: str, horizon: str) -> bool:
    """A later timeline is past all that is left of an earlier one."""
    (here, our_timeline), (there, their_timeline) = (text.partition("@")[::2] for text in (position, horizon))
    if our_timeline and their_timeline and our_timeline != their_timeline:
        return int(our_timeline) > int(their_timeline)
    return sql.lsn_number(here) >= sql.lsn_number(there)


@dataclass(frozen=True)
class Timeline:
    number: int
    start: int  # Two standbys may each start one of the same number. 0 if it is the first, or not known.
    end: int | None = None


class History:
    """A server's timeline, and those that led to it."""

    def __init__(self, present: int, history_file: str) -> None:
        self._timelines, start = [], 0
        for number, lsn in re.findall(r"(?m)^\s*(\d+)\s+([0-9A-Fa-f]+/[0-9A-Fa-f]+)", history_file):
            self._timelines.append(Timeline(int(number), start, end := sql.lsn_number(lsn)))
            start = end
        self.present = Timeline(present, start)
        self._timelines.append(self.present)

    def holding(self, lsn: int) -> Timeline:
        """The one that has the bytes just before this place."""
        return next(timeline for timeline in self._timelines if timeline.end is None or lsn <= timeline.end)

    def find(self, number: int, start: int) -> Timeline | None:
        same = (t for t in self._timelines if t.number == number and (t.start == start or not (t.start and start)))
        return next(same, None)
