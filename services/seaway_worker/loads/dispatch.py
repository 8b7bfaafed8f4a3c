"""Packs a load's splits into bundles, and runs each in a wave if the load is small, else in a Spark job of its own."""

import asyncio
import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from seaway.connectors.pool import Crowded
from seaway.connectors.protocols import EngineSource, snapshot_key_of
from seaway.errors import SeawayError, TableFault
from seaway.model.plans import PipelinePlan, ReadLimit
from seaway.model.progress import Cursor
from seaway_worker.context import Attempt
from seaway_worker.engine.parcels import Sender
from seaway_worker.engine.task_slots import Stay
from seaway_worker.loads.copying import Copied, Copy, Delivery, Piece, copy_pieces
from seaway_worker.loads.shared_reads import Order, SharedReads

_BUNDLE_BYTES = 64 << 20
_BUNDLE_SPLITS = 32
_SMALL_BYTES = 2 << 20
_LEFT_TO_OTHERS = 2  # Connections, beside the snapshot's.


class Dispatch:
    def __init__(
        self, attempt: Attempt, epoch: int, tokens: dict[int, str], start: Cursor | None, reads: SharedReads
    ) -> None:
        self._attempt, self._worker, self._binding, self._reads = attempt, attempt.worker, attempt.binding, reads
        plan = attempt.binding.plan
        self._copy = Copy(Sender[PipelinePlan](attempt.worker.post).wrap(plan, len(plan.tables)), epoch, tokens, start)
        self._is_small = False
        self._orders: list[Order] = []

    async def plan(self, pieces: list[Piece]) -> tuple[deque[list[Order]], int]:
        """Returns the bundles, and how many to copy at once."""
        plan, width = self._binding.plan, self._worker.settings.copy_tasks
        if plan.capped_endpoints:
            width = min(width, max(self._worker.spark.permits.share - 1 - _LEFT_TO_OTHERS, 2))
        width = min(plan.parallelism or width, width)
        alone = [[Order(self._copy, piece)] for piece in pieces if self._engine_source(piece)]
        orders = [Order(self._copy, piece, self._key(piece)) for piece in pieces if not self._engine_source(piece)]
        size_bytes = sum(piece.split.estimated_bytes for piece in pieces)
        self._is_small = size_bytes <= _SMALL_BYTES and len(pieces) <= _BUNDLE_SPLITS and not alone
        if not self._is_small:
            await self._attempt.make_way()
        self._orders = orders
        await self._reads.post(plan.id, orders)
        return deque([*_bundles(orders, min(_BUNDLE_BYTES, max(size_bytes // width, 1 << 20))), *alone]), width

    async def copy(self, bundle: list[Order], is_wanted: Callable[[Delivery], bool]) -> list[tuple[Piece, Copied]]:
        """Another pipeline may have taken some along with its own."""
        theirs, mine = [order for order in bundle if order.is_taken], [o for o in bundle if not o.is_taken]
        for order in mine:
            order.piece = replace(order.piece, deliveries=list(filter(is_wanted, order.piece.deliveries)))
        readings = [self._reads.take(order) for order in mine if order.piece.deliveries]
        copied: list[list[Copied]] = []
        try:
            copied = await self._run(readings) if readings else []
        finally:
            _hand_out(readings, copied)
        self._worker.counts.update(splits_read_total=len(copied), splits_delivered_total=sum(map(len, copied)))
        own = [(reading[0].piece, found[0]) for reading, found in zip(readings, copied, strict=False)]
        return own + [(order.piece, await order.outcome) for order in theirs]

    async def come_to_rest(self) -> None:
        """No other pipeline may still be writing for this one when its next attempt begins."""
        for order in self._orders:
            order.is_taken = True
        await asyncio.gather(*(order.outcome for order in self._orders if order.is_lent))

    async def _run(self, readings: list[list[Order]]) -> list[list[Copied]]:
        worker, plan = self._worker, self._binding.plan
        meter, description = worker.throttles.meter(plan.id), f"copy {plan.id}"
        work = [[(replace(order.copy, meter=meter), order.piece) for order in reading] for reading in readings]
        task, piece = functools.partial(copy_pieces, worker.settings, work), readings[0][0].piece
        if self._is_small and not meter:
            return await worker.copy_waves.run(task)
        stay = Stay.THROTTLED if meter else Stay.LONG
        async with worker.throttled_slots if meter else worker.copy_slots.take(plan.job_id):
            if (source := self._engine_source(piece)) is None:
                return await worker.spark.run(description, task, stay)
            flow = piece.deliveries[0].flow_in(self._binding)
            read = source.engine_read(flow.origin, piece.split, flow.selection)
            try:
                return await worker.spark.run_over(description, read, task, stay)
            except TableFault as fault:
                return [[Copied.failed(piece, fault)]]

    def _key(self, piece: Piece) -> object:
        """A plug-in's sink has no deadlines, so it could hold up the job whose read it shared for ever."""
        binding, flow = self._binding, piece.deliveries[0].flow_in(self._binding)
        is_plain = not binding.plan.source_id and binding.plan.read_limit == ReadLimit() and len(binding.sources) == 1
        is_built_in = all(type(sink).__module__.startswith("seaway.") for sink in binding.sinks)
        if not (is_plain and is_built_in and snapshot_key_of(binding.sources[0])):
            return None
        origin = flow.origin
        return origin.id, origin.version, origin.reading, piece.storage, piece.split.bounds, flow.selection

    def _engine_source(self, piece: Piece) -> EngineSource | None:
        source = self._binding.sources[piece.deliveries[0].flow_in(self._binding).source]
        return source if hasattr(source, "engine_read") and isinstance(source, EngineSource) else None


def _hand_out(readings: list[list[Order]], copied: list[list[Copied]]) -> None:
    lost: SeawayError = Crowded("The job whose read it shared has stopped.")
    for place, reading in enumerate(readings):
        for number, order in enumerate(reading[1:], 1):
            with contextlib.suppress(asyncio.InvalidStateError):  # Its own job was stopped.
                order.outcome.set_result(
                    copied[place][number] if place < len(copied) else Copied.failed(order.piece, lost)
                )


def _bundles(orders: list[Order], limit_bytes: int) -> Iterator[list[Order]]:
    """Small splits share a task, since each task costs about as much as copying 10 MB."""
    bundle: list[Order] = []
    size = 0
    for order in orders:
        if bundle and (size + order.piece.split.estimated_bytes > limit_bytes or len(bundle) == _BUNDLE_SPLITS):
            yield bundle
            bundle, size = [], 0
        bundle.append(order)
        size += order.piece.split.estimated_bytes
    if bundle:
        yield bundle
