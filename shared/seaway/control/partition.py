"""Runs a machine on one partition: decide, store, send, and only then acknowledge."""

import asyncio
import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import ValidationError

from seaway.bus import codec
from seaway.bus.publisher import Publisher
from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.control.outcome import Outcome
from seaway.control.store import Outgoing, PartitionMark, StateStore
from seaway.failpoints import Point, failpoint
from seaway.model.members import StatusInDoubt
from seaway.process import crash
from seaway.settings import Settings

_MAX_BATCH = 500
_LAST_WORDS_S = 2
_LONGEST_IDLE_S = 10  # The clock that machines go by may be set.
# A transaction costs the broker far more than a message does, so under lasting load each batch waits for more.
_FLOOD_MESSAGES, _FLOOD_WITHIN_S, _GATHER_S = 60, 12, 0.25
_log = logging.getLogger(__name__)

# Does a decision's I/O, by default before its state is stored; it must be safe to repeat. The second argument hands a
# result, under a key, back to the machine; it may be called later and from any thread.
Perform = Callable[[Any, Callable[[str, Any], None]], None]


@dataclass(frozen=True)
class Input:
    key: str
    value: Any
    offset: int | None = None  # None for an effect's result.
    acknowledge: Callable[[], object] = lambda: None


class Partition:
    _open: ClassVar[set["Partition"]] = set()

    def __init__(
        self, settings: Settings, machine: Machine[Any], perform: Perform | None, publisher: Publisher, number: int
    ) -> None:
        self._machine, self._perform, self._publisher = machine, perform, publisher
        self._store = StateStore(settings, machine.state_topic, number) if machine.state_topic else None
        self._states: dict[str, Any] = {}
        self._offset = -1
        self._stored_offset = -1
        self._seen = range(0)
        self._arrivals: deque[float] = deque(maxlen=_FLOOD_MESSAGES)
        self._writing, self._is_closed = threading.Lock(), False
        self._in_doubt: set[str] = set()  # Jobs whose status was sent since a commit last proved who the owner is.
        self._open.add(self)
        self._loop = asyncio.get_running_loop()
        self.inputs: asyncio.Queue[Input] = asyncio.Queue()
        self.loaded = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def close(self) -> None:
        self._task.cancel()
        self._is_closed = True
        self._loop.run_in_executor(None, self._resign)

    def _resign(self, timeout_s: float = -1) -> None:
        """A status is not fenced, so the next owner is asked to repeat those that may have come after its own."""
        self._is_closed = True
        if self._writing.acquire(timeout=timeout_s):
            try:
                while self._in_doubt:
                    name = self._in_doubt.pop()
                    self._publisher.send(self._machine.inbox, name, StatusInDoubt(name=name))
                self._open.discard(self)
            finally:
                self._writing.release()

    async def _run(self) -> None:
        try:
            await self._load()
            next_tick = time.monotonic() + self._machine.tick_s
            while True:
                idle_s = min(self._machine.idle_s(self._states, time.time()), _LONGEST_IDLE_S)
                batch = await self._next_batch(max(next_tick - time.monotonic(), idle_s))
                decisions = [self._decide(item) for item in batch]
                if time.monotonic() >= next_tick:
                    decisions.append(self._applied(self._machine.tick(self._states, time.time())))
                    next_tick = time.monotonic() + self._machine.tick_s
                await self._carry_out(decisions)
                for item in batch:
                    item.acknowledge()
        except Exception:
            with contextlib.suppress(Exception):
                for partition in list(self._open):
                    partition._resign(_LAST_WORDS_S)
                self._publisher.flush(_LAST_WORDS_S)
            crash()  # faust would skip the message and go on.

    async def _load(self) -> None:
        if self._store:
            self._states, mark = await asyncio.to_thread(self._store.load, self._machine.state_types)
            self._offset = self._stored_offset = mark.inbox_offset
            await asyncio.to_thread(self._write, Outcome({}, [], [], []), mark)
            await self._carry_out([self._applied(self._machine.recover(self._states, time.time()))])
        self.loaded.set()

    async def _next_batch(self, wait_s: float) -> list[Input]:
        batch = []
        if self.inputs.empty():
            try:
                async with asyncio.timeout(max(wait_s, 0.001)):
                    batch.append(await self.inputs.get())
            except TimeoutError:
                return []
        is_flooded = len(self._arrivals) == _FLOOD_MESSAGES and time.monotonic() - self._arrivals[0] < _FLOOD_WITHIN_S
        if is_flooded and self.inputs.qsize() < _MAX_BATCH:
            await asyncio.sleep(_GATHER_S)
        while len(batch) < _MAX_BATCH and not self.inputs.empty():
            batch.append(self.inputs.get_nowait())
        self._arrivals.extend([time.monotonic()] * len(batch))
        return batch

    def _decide(self, item: Input) -> Decision[Any]:
        message = item.value
        if item.offset is not None and self._machine.accepts:
            if not self._is_new(item.offset):
                return Decision()
            try:
                message = codec.decode(item.value or b"", *self._machine.accepts)
            except (codec.Undecodable, ValidationError) as error:
                _log.error("Passing over offset %d of %s: %s", item.offset, self._machine.inbox, error)
                return Decision()
        return self._applied(self._machine.handle(self._states, item.key, message, time.time()))

    def _is_new(self, offset: int) -> bool:
        if offset <= self._stored_offset or offset in self._seen:
            return False
        if self._seen and offset != self._seen.stop:
            # Input was skipped. A new process reads it again from the last acknowledgement.
            raise RuntimeError(f"{self._machine.inbox} jumped from offset {self._offset} to {offset}")
        self._seen = range(self._seen.start if self._seen else offset, offset + 1)
        self._offset = offset
        return True

    def _applied(self, decision: Decision[Any]) -> Decision[Any]:
        # Memory may run ahead of the store: if the commit fails, the process ends.
        decision.apply_to(self._states)
        return decision

    async def _carry_out(self, decisions: list[Decision[Any]]) -> None:
        outcome = Outcome.of(decisions, self._states)
        outbox = tuple(Outgoing(topic=send.topic, key=send.key, value=send.value()) for send in outcome.outbox)
        if outcome.needs_commit or outbox or outcome.effects:
            await asyncio.to_thread(self._write, outcome, PartitionMark(inbox_offset=self._offset, outbox=outbox))

    def _write(self, outcome: Outcome, mark: PartitionMark) -> None:
        early, late = ([], outcome.effects) if self._machine.acts_after_storing else (outcome.effects, [])
        with self._writing:
            if self._is_closed:
                raise asyncio.CancelledError  # Its input stays unacknowledged.
            self._act(early)
            if outcome.needs_commit:
                assert self._store
                self._store.commit(outcome.changes, mark, outcome.fenced)
                self._in_doubt.clear()
            self._in_doubt.update(outgoing.key for outgoing in mark.outbox if outgoing.topic is Topic.STATUS)
            if mark.outbox:
                with failpoint(Point.CONTROL_SEND, self._machine.inbox, [sent.key for sent in mark.outbox]):
                    self._send(mark.outbox)
            self._act(late)

    def _act(self, effects: list[Any]) -> None:
        for effect in effects:
            assert self._perform
            self._perform(effect, self._post)

    def _send(self, outbox: tuple[Outgoing, ...]) -> None:
        """Events go last, so that whoever hears of a change finds it in the status."""
        for are_events in (False, True):
            for outgoing in outbox:
                if (outgoing.topic is Topic.EVENTS) is are_events:
                    self._publisher.send_bytes(outgoing.topic, outgoing.key, outgoing.value)
            self._publisher.flush()

    def _post(self, key: str, result: Any) -> None:
        self._loop.call_soon_threadsafe(self.inputs.put_nowait, Input(key, result))


def state_gauges() -> dict[str, float]:
    """Of the partitions that this process owns."""
    stores = [partition._store for partition in Partition._open.copy() if partition._store]
    return {"state_records": sum(s.records for s in stores), "state_bytes": sum(s.size_bytes for s in stores)}
