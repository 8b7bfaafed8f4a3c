"""Talks to the checkpoint service. A request is repeated until it is answered, or the job's timeout is over."""

import asyncio
import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from seaway.bus import codec
from seaway.bus.publisher import Publisher
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic
from seaway.connectors.protocols import Writer
from seaway.errors import Transient
from seaway.model.messages import Acknowledgement, Completion, PinGrant, PinRequest, Trigger
from seaway.model.parts import changed_parts
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Manifest, PipelineState, StagedFile
from seaway.process import patiently, start_vital_thread
from seaway.settings import Settings

_ASK_AGAIN_AFTER_S = 3
_GATHER_S = 0.5

_Answer = PinGrant | Completion


def acknowledgement(draft: Manifest, last: Manifest | None, whole: bool) -> Acknowledgement:
    return Acknowledgement(
        **draft.model_dump(include={"job_id", "pipeline", "epoch", "serial"}),
        cursor=draft.state.cursor,
        oldest_cursor=draft.state.oldest_cursor,
        base=last.checkpoint if last else 0,
        whole=whole,
        parts=changed_parts(last.state if last and not whole else PipelineState(), draft.state),
        files=draft.files,
    )


class Flushes:
    """Those asked of a pipeline that has no cache, and so gets no barriers."""

    def __init__(self) -> None:
        self._last, self._news = 0, asyncio.Event()

    def hear(self, flush: int) -> None:
        if flush > self._last:
            self._last = flush
            self._news.set()

    def take(self) -> int:
        self._news.clear()
        return self._last

    async def wait(self, timeout_s: float) -> None:
        """Until one comes that has not been taken."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._news.wait()


class CheckpointClient:
    def __init__(self, settings: Settings, publisher: Publisher) -> None:
        self._publisher = publisher
        self._loop = asyncio.get_running_loop()
        self._serials = itertools.count(1)
        self._awaited: dict[tuple[str, int, int], asyncio.Future[_Answer]] = {}
        self._unsent: dict[tuple[str, str], Acknowledgement] = {}
        self._flushes: dict[str, Flushes] = {}
        self._waited_s = 0.0
        self._counts = Counter(checkpoint_waits_total=0, checkpoint_timeouts_total=0)
        self._reader = patiently(lambda: TopicReader(settings, Topic.CHECKPOINTS, from_now=True, for_ever=True))
        start_vital_thread("checkpoints", self._listen)

    def gauges(self) -> dict[str, float]:
        return {"checkpoint_wait_seconds_total": self._waited_s, **self._counts}

    async def pin(self, plan: PipelinePlan, writer: Writer, topic_id: str | None) -> Manifest | None:
        """From the return on, the cache is not trimmed past this pipeline and older epochs complete nothing."""
        return (await self.hold(plan, writer, topic_id)).manifest

    async def hold(
        self, plan: PipelinePlan, writer: Writer, topic_id: str | None, offset: int | None = None
    ) -> PinGrant:
        """As `pin`, but it may move the pin, and tells what has been trimmed."""
        grant = await self._ask(plan, self._request(plan, writer, topic_id, offset))
        assert isinstance(grant, PinGrant)
        return grant

    def hold_soon(self, plan: PipelinePlan, writer: Writer, topic_id: str, offset: int | None) -> None:
        """As `hold`, without waiting, so that a stream into a database can start while the service is away."""
        self._publisher.send(Topic.CHECKPOINT_INBOX, plan.checkpoint_key, self._request(plan, writer, topic_id, offset))

    async def complete(
        self,
        plan: PipelinePlan,
        writer: Writer,
        state: PipelineState,
        files: Sequence[StagedFile],
        last: Manifest | None,
    ) -> Manifest:
        """Returns once the manifest is stored. Only what differs from `last` is sent, if the service has that."""
        # A sink may have seen numbers that the storage never got. So after a restore they go on from far above.
        last = last if last and last.checkpoint >= plan.epoch_base else None
        for whole in (False, True) if last else (True,):
            draft = Manifest(
                job_id=plan.job_id,
                pipeline=writer.pipeline,
                checkpoint=0,
                epoch=writer.epoch,
                serial=next(self._serials),
                state=state,
                files=tuple(files),
            )
            request = acknowledgement(draft, last, whole)
            completion = await self._ask(plan, request if last else request.but(base=plan.epoch_base))
            assert isinstance(completion, Completion)
            if completion.checkpoint is not None:
                return draft.but(checkpoint=completion.checkpoint)
        raise AssertionError("A whole state needs no base.")

    def acknowledge(self, plan: PipelinePlan, writer: Writer, state: PipelineState) -> None:
        """For a sink that holds its own state, and so need not wait. Sent together, these share a transaction."""
        if not self._unsent:
            self._loop.call_later(_GATHER_S, self._send_gathered)
        self._unsent[plan.checkpoint_key, writer.pipeline] = Acknowledgement(
            job_id=plan.job_id,
            pipeline=writer.pipeline,
            epoch=writer.epoch,
            serial=next(self._serials),
            cursor=state.cursor,
            oldest_cursor=state.oldest_cursor,
            awaited=False,
        )

    @contextlib.contextmanager
    def flushes_of(self, plan: PipelinePlan) -> Iterator[Flushes]:
        self._flushes[plan.id] = flushes = Flushes()
        try:
            yield flushes
        finally:
            del self._flushes[plan.id]

    def _request(self, plan: PipelinePlan, writer: Writer, topic_id: str | None, offset: int | None) -> PinRequest:
        return PinRequest(
            job_id=plan.job_id,
            job_name=plan.job_name,
            pipeline=writer.pipeline,
            epoch=writer.epoch,
            serial=next(self._serials),
            topic_id=topic_id,
            offset=offset,
            interval_s=plan.checkpoint_interval_s,
            retained=plan.checkpoints_retained,
        )

    def _send_gathered(self) -> None:
        unsent, self._unsent = self._unsent, {}
        for (key, _), ack in unsent.items():
            self._publisher.send(Topic.CHECKPOINT_INBOX, key, ack)

    async def _ask(self, plan: PipelinePlan, request: PinRequest | Acknowledgement) -> _Answer:
        key = request.pipeline, request.epoch, request.serial
        self._awaited[key] = self._loop.create_future()
        asked_at = self._loop.time()
        answer, deadline = self._awaited[key], asked_at + (plan.checkpoint_timeout_s or math.inf)
        try:
            while not answer.done():
                if (left_s := deadline - self._loop.time()) <= 0:
                    self._counts["checkpoint_timeouts_total"] += 1
                    raise Transient(
                        f"A checkpoint was not completed within {plan.checkpoint_timeout_s:g} s.",
                        "Check that the checkpoint service is up, or raise checkpoint.timeout.",
                    )
                self._publisher.send(Topic.CHECKPOINT_INBOX, plan.checkpoint_key, request)
                await asyncio.wait([answer], timeout=min(_ASK_AGAIN_AFTER_S, left_s))
            if isinstance(request, Acknowledgement):
                self._waited_s += self._loop.time() - asked_at
                self._counts["checkpoint_waits_total"] += 1
            return answer.result()
        finally:
            del self._awaited[key]

    def _listen(self) -> None:
        while True:
            entry = self._reader.poll(1)
            if not (entry and entry.value and (self._awaited or self._flushes)):
                continue
            if isinstance(message := codec.decode(entry.value, Trigger, PinGrant, Completion), _Answer):
                self._loop.call_soon_threadsafe(self._deliver, message)
            elif isinstance(message, Trigger):
                for pipeline, flush in message.flushes.items():
                    if listener := self._flushes.get(pipeline):
                        self._loop.call_soon_threadsafe(listener.hear, flush)

    def _deliver(self, answer: _Answer) -> None:
        awaited = self._awaited.get((answer.pipeline, answer.epoch, answer.serial))
        if awaited and not awaited.done():
            awaited.set_result(answer)
