"""Runs small pieces of work from many pipelines in few Spark jobs, whose tasks fetch one piece after the other."""

import asyncio
import contextlib
import functools
import itertools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from seaway.errors import Transient
from seaway_worker.engine.desk import DeskAddress, open_desk
from seaway_worker.engine.session import Spark
from seaway_worker.engine.settings import MOST_WAVES, USUAL_WAVES
from seaway_worker.engine.task_slots import Stay

_PATIENCE_S = 2  # A task whose piece takes longer is not counted on for the others.
_QUEUED_FOR_S = 0.1  # Before that, a further task would come too late.
_LINGER_S = 0.3
_LIFETIME_S = 30
_LIFETIME_AMONG_FEW_S = 1  # Other tasks may be waiting for its slot.

T = TypeVar("T")


@dataclass(eq=False)
class _Piece:
    work: Callable[[], Any]
    outcome: asyncio.Future[Any]
    since: float = field(default_factory=time.monotonic)


@dataclass
class _Wave:
    job: asyncio.Task[None]
    since: float = field(default_factory=time.monotonic)
    piece: _Piece | None = None
    has_begun: bool = False


class Waves:
    """A piece that hangs, or ends its process, takes no other with it."""

    def __init__(self, spark: Spark, description: str) -> None:
        self._spark, self._description = spark, description
        self._loop, self._desk = asyncio.get_running_loop(), open_desk(spark.driver_host, self._serve)
        self._queue: deque[_Piece] = deque()
        self._waves: dict[int, _Wave] = {}
        self._arrival = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._numbers = itertools.count()
        self.started = 0

    async def run(self, work: Callable[[], T]) -> T:
        """Runs `work` on an executor. Cancelling this kills it."""
        piece = _Piece(work, self._loop.create_future())
        self._queue.append(piece)
        self._arrival.set()
        self._staff()
        try:
            result: T = await piece.outcome
        except asyncio.CancelledError:
            with contextlib.suppress(ValueError):
                self._queue.remove(piece)
            for number in [number for number, wave in self._waves.items() if wave.piece is piece]:
                (job := self._waves.pop(number).job).cancel()
                await asyncio.wait([job])
            raise
        return result

    def _staff(self) -> None:
        if not self._queue:
            return
        now, waves = time.monotonic(), self._waves.values()
        sound = [wave for wave in waves if not wave.piece or now - wave.piece.since < _PATIENCE_S]
        is_backed_up = now - self._queue[0].since > _QUEUED_FOR_S and all(wave.piece for wave in sound)
        if len(waves) < MOST_WAVES and (not sound or (is_backed_up and len(sound) < USUAL_WAVES)):
            number, self.started = next(self._numbers), self.started + 1
            self._waves[number] = _Wave(self._loop.create_task(self._launch(number)))
        self._timer = self._timer or self._loop.call_later(_QUEUED_FOR_S, self._look_again)

    def _look_again(self) -> None:
        self._timer = None
        self._staff()

    async def _launch(self, number: int) -> None:
        try:
            await self._spark.run(self._description, functools.partial(_fetch_and_run, self._desk, number), Stay.BRIEF)
        except Transient as error:
            # If no task can start, every piece must hear of that in turn.
            if (wave := self._waves.get(number)) and not wave.has_begun and self._queue:
                wave.piece = self._queue.popleft()
            self._end(number, error)

    def _end(self, number: int, error: Transient) -> None:
        wave = self._waves.pop(number, None)
        if wave and wave.piece and not wave.piece.outcome.done():
            wave.piece.outcome.set_exception(error)
        self._staff()

    def _serve(self, task: Connection) -> None:
        number, result = task.recv(), None
        try:
            while work := asyncio.run_coroutine_threadsafe(self._next(number, result), self._loop).result():
                task.send(work)
                result = task.recv()
            task.send(None)
        finally:
            lost = Transient("A Spark task was lost.", "If it lasts, see the worker's log.")
            self._loop.call_soon_threadsafe(self._end, number, lost)

    async def _next(self, number: int, last_result: Any) -> Callable[[], Any] | None:
        if (wave := self._waves.get(number)) is None:
            return None
        if wave.piece and not wave.piece.outcome.done():
            wave.piece.outcome.set_result(last_result)
        if not wave.has_begun:
            wave.since = time.monotonic()  # It may have waited long for a slot.
        wave.piece, wave.has_begun = None, True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_S):
                while not self._queue:
                    self._arrival.clear()
                    await self._arrival.wait()
        lifetime_s = _LIFETIME_AMONG_FEW_S if self._spark.slots.are_scarce else _LIFETIME_S
        if not self._queue or number not in self._waves or time.monotonic() - wave.since > lifetime_s:
            self._waves.pop(number, None)
            self._staff()
            return None
        wave.piece = self._queue.popleft()
        wave.piece.since = time.monotonic()
        return wave.piece.work


def _fetch_and_run(desk: DeskAddress, number: int) -> None:
    with desk.connect() as driver:
        driver.send(number)
        while work := driver.recv():
            driver.send(work())
