"""Lets batch pipelines under one snapshot read a split once: whoever comes to it first delivers it for all."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field

from seaway_worker.loads.copying import Copied, Copy, Piece

_PLANNING_PATIENCE_S = 2


@dataclass(eq=False)
class Order:
    """One pipeline's need of one split."""

    copy: Copy
    piece: Piece
    key: Hashable = None  # Equal for the same rows. None if it must be read alone.
    is_taken: bool = False
    is_lent: bool = False  # Another pipeline has taken it.
    outcome: asyncio.Future[Copied] = field(default_factory=lambda: asyncio.get_running_loop().create_future())


class SharedReads:
    def __init__(self) -> None:
        self._planning: dict[str, tuple[Collection[str], asyncio.Future[None]]] = {}
        self._orders: dict[Hashable, dict[str, Order]] = defaultdict(dict)

    @contextlib.contextmanager
    def reader(self, pipeline: str, tables: Collection[str]) -> Iterator[None]:
        self._planning[pipeline] = tables, asyncio.get_running_loop().create_future()
        try:
            yield
        finally:
            self._has_planned(pipeline)
            for orders in self._orders.values():
                orders.pop(pipeline, None)

    async def post(self, pipeline: str, orders: Collection[Order]) -> None:
        """Returns once the others that read its tables have posted theirs, or have had their time."""
        for order in orders:
            if order.key:
                self._orders[order.key][pipeline] = order
        mine = set(self._has_planned(pipeline))
        others = [planned for tables, planned in self._planning.values() if not mine.isdisjoint(tables)]
        if others and any(order.key for order in orders):
            await asyncio.wait(others, timeout=_PLANNING_PATIENCE_S)

    def take(self, order: Order) -> list[Order]:
        """The order, followed by all that wait for the same rows. The caller owes those their outcome."""
        alike = [other for other in self._orders.pop(order.key, {}).values() if other is not order]
        taken = [order, *(other for other in alike if not other.is_taken)]
        for each in taken:
            each.is_taken, each.is_lent = True, each is not order
        return taken

    def _has_planned(self, pipeline: str) -> Collection[str]:
        if pipeline not in self._planning:
            return ()
        tables, planned = self._planning.pop(pipeline)
        planned.set_result(None)
        return tables
