"""Talks to the checkpoint service. A request is repeated until it is answered."""

import asyncio
import itertools
from collections.abc import Sequence

from seaway.bus import codec
from seaway.bus.publisher import Publisher
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic
from seaway.connectors.protocols import Writer
from seaway.model.messages import Acknowledgement, Completion, PinGrant, PinRequest, Trigger
from seaway.model.plans import PipelinePlan
from seaway.model.progress import Manifest, PipelineState, StagedFile
from seaway.process import patiently, start_vital_thread
from seaway.settings import Settings

_ASK_AGAIN_AFTER_S = 3

_Answer = PinGrant | Completion


class CheckpointClient:
    def __init__(self, settings: Settings, publisher: Publisher) -> None:
        self._publisher = publisher
        self._loop = asyncio.get_running_loop()
        self._serials = itertools.count(1)
        self._awaited: dict[tuple[str, int, int], asyncio.Future[_Answer]] = {}
        self._reader = patiently(lambda: TopicReader(settings, Topic.CHECKPOINTS, from_now=True))
        start_vital_thread("checkpoints", self._listen)

    async def pin(self, plan: PipelinePlan, writer: Writer, topic_id: str | None) -> Manifest | None:
        """From the return on, the cache is not trimmed past this pipeline and older epochs complete nothing."""
        request = PinRequest(
            job_id=plan.job_id,
            pipeline=writer.pipeline,
            epoch=writer.epoch,
            serial=next(self._serials),
            topic_id=topic_id,
            interval_s=plan.checkpoint_interval_s,
        )
        grant = await self._ask(plan, request)
        assert isinstance(grant, PinGrant)
        return grant.manifest

    async def complete(
        self, plan: PipelinePlan, writer: Writer, state: PipelineState, files: Sequence[StagedFile]
    ) -> int:
        """Returns the checkpoint's number, once its manifest is stored."""
        completion = await self._ask(plan, self._acknowledgement(plan, writer, state, files))
        assert isinstance(completion, Completion)
        return completion.checkpoint

    def acknowledge(self, plan: PipelinePlan, writer: Writer, state: PipelineState) -> None:
        """For a sink that holds its own state, and so need not wait."""
        self._publisher.send(
            Topic.CHECKPOINT_INBOX, plan.checkpoint_key, self._acknowledgement(plan, writer, state, ())
        )

    def _acknowledgement(
        self, plan: PipelinePlan, writer: Writer, state: PipelineState, files: Sequence[StagedFile]
    ) -> Acknowledgement:
        serial = next(self._serials)
        return Acknowledgement(
            job_id=plan.job_id,
            pipeline=writer.pipeline,
            epoch=writer.epoch,
            serial=serial,
            state=state,
            files=tuple(files),
        )

    async def _ask(self, plan: PipelinePlan, request: PinRequest | Acknowledgement) -> _Answer:
        key = request.pipeline, request.epoch, request.serial
        self._awaited[key] = self._loop.create_future()
        answer = self._awaited[key]
        try:
            while not answer.done():
                self._publisher.send(Topic.CHECKPOINT_INBOX, plan.checkpoint_key, request)
                await asyncio.wait([answer], timeout=_ASK_AGAIN_AFTER_S)
            return answer.result()
        finally:
            del self._awaited[key]

    def _listen(self) -> None:
        while True:
            entry = self._reader.poll(1)
            message = codec.decode(entry.value, Trigger, PinGrant, Completion) if entry and entry.value else None
            if isinstance(message, _Answer):
                self._loop.call_soon_threadsafe(self._deliver, message)

    def _deliver(self, answer: _Answer) -> None:
        awaited = self._awaited.get((answer.pipeline, answer.epoch, answer.serial))
        if awaited and not awaited.done():
            awaited.set_result(answer)
