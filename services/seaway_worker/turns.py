"""Lets so many go ahead at a time, in the order of their arrival."""

import asyncio
import contextlib
import sys
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Self


@dataclass(eq=False)
class _Ticket:
    owner: str
    admitted: asyncio.Future[None]
    since: float = 0


class Turns:
    """A holder that outlasts the patience makes room for another owner, until there are `most`."""

    def __init__(self, usual: int, most: Callable[[], int], patience_s: float) -> None:
        self._usual, self._most, self._patience_s = usual, most, patience_s
        self._holders: set[_Ticket] = set()
        self._queues: dict[int, deque[_Ticket]] = defaultdict(deque)
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_unused(self) -> bool:
        return not self._holders and not any(self._queues.values())

    @contextlib.asynccontextmanager
    async def take(self, owner: str, rank: int = 0) -> AsyncIterator[None]:
        """Lower ranks go first."""
        ticket = _Ticket(owner, asyncio.get_running_loop().create_future())
        self._queues[rank].append(ticket)
        try:
            self._admit()
            await ticket.admitted
            yield
        finally:
            if ticket in self._holders:
                self._holders.remove(ticket)
            else:
                self._queues[rank].remove(ticket)
            self._admit()

    def _admit(self) -> None:
        while found := self._next():
            queue, ticket = found
            queue.remove(ticket)
            self._holders.add(ticket)
            ticket.since = time.monotonic()
            ticket.admitted.set_result(None)
        if self._timer is None and any(self._queues.values()):
            self._timer = asyncio.get_running_loop().call_later(self._patience_s / 4, self._look_again)

    def _look_again(self) -> None:
        self._timer = None
        self._admit()

    def _next(self) -> tuple[deque[_Ticket], _Ticket] | None:
        lately = time.monotonic() - self._patience_s
        if len(self._holders) >= self._most() or sum(h.since > lately for h in self._holders) >= self._usual:
            return None
        served = {holder.owner for holder in self._holders} if len(self._holders) >= self._usual else set()
        return next((found for found in self._waiting() if found[1].owner not in served), None)

    def _waiting(self) -> Iterator[tuple[deque[_Ticket], _Ticket]]:
        for _, queue in sorted(self._queues.items()):
            yield from ((queue, ticket) for ticket in queue if not ticket.admitted.done())


class TurnsByKey:
    def __init__(self, usual: int, most: Callable[[], int], patience_s: float) -> None:
        self._turns: dict[Hashable, Turns] = defaultdict(lambda: Turns(usual, most, patience_s))

    @classmethod
    def up_to(cls, most: Callable[[], int]) -> Self:
        """With a plain limit, which may change."""
        return cls(sys.maxsize, most, patience_s=1)

    @contextlib.asynccontextmanager
    async def take(self, key: Hashable, owner: str, rank: int = 0) -> AsyncIterator[None]:
        turns = self._turns[key]
        try:
            async with turns.take(owner, rank):
                yield
        finally:
            if turns.is_unused:
                self._turns.pop(key, None)
