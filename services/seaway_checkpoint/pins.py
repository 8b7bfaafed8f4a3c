"""What a request, an acknowledgement and a release do to a pipeline's pin. Each returns the pin as it is left."""

from seaway.bus.topics import Topic
from seaway.control.machine import Decision
from seaway.model.messages import Acknowledgement, Completion, PinGrant, PinRequest
from seaway.model.parts import Part
from seaway.model.progress import Manifest, PipelineState
from seaway_checkpoint.state import (
    Cache,
    Contents,
    Pin,
    Released,
    RemoveManifests,
    State,
    StoreManifest,
    contents_key,
    part_key,
    pin_key,
    whole_manifest,
)


def with_losses(pin: Pin, cache: Cache) -> Pin:
    """While a pin holds nothing, trimming goes on past what the cap took."""
    if pin.place is None and cache.topic_id == pin.topic_id:
        return pin.but(lost_before=max(pin.lost_before, cache.trimmed))
    return pin


def grant(
    decision: Decision[State], pin: Pin, contents: Contents, request: PinRequest, cache: Cache, now: float
) -> Pin:
    offset = pin.offset if pin.topic_id == request.topic_id else 0
    if request.offset is not None and (request.epoch, request.serial) > (pin.epoch, pin.serial):
        offset = request.offset
    epoch, serial = max((pin.epoch, pin.serial), (request.epoch, request.serial))
    fields = request.model_dump(include={"job_id", "job_name", "interval_s", "retained"})
    pin = pin.moved_to(request.topic_id, offset).but(epoch=epoch, serial=serial, heard_at=now, **fields)
    decision.store(pin_key(request.pipeline), pin)
    manifest = pin.head and whole_manifest(pin.head, contents)
    answer = PinGrant(pipeline=request.pipeline, epoch=request.epoch, serial=request.serial, manifest=manifest)
    answer = answer.but(kept_from=cache.trimmed if cache.topic_id == pin.topic_id else 0, lost_before=pin.lost_before)
    decision.send(Topic.CHECKPOINTS, request.pipeline, answer)
    return pin


def complete(decision: Decision[State], pin: Pin, contents: Contents, ack: Acknowledgement, now: float) -> Pin:
    last = pin.head.checkpoint if pin.head else 0
    if pin.head and (ack.epoch, ack.serial) == (pin.head.epoch, pin.head.serial):
        _answer(decision, ack, last)
        return pin
    if (ack.epoch, ack.serial) <= (pin.epoch, pin.serial):
        return pin  # Its sender has since been granted a manifest, or has completed one, that lacks these files.
    if not ack.whole and ack.base != last:
        _answer(decision, ack, None)
        return pin
    head = Manifest(
        job_id=ack.job_id,
        pipeline=ack.pipeline,
        checkpoint=max(last, ack.base) + 1,  # A sink passes over a number that it has seen.
        epoch=ack.epoch,
        serial=ack.serial,
        state=PipelineState(cursor=ack.cursor),
        files=ack.files,
    )
    given = dict.fromkeys(contents.parts) | ack.parts if ack.whole else ack.parts
    changes = {name: part for name, part in given.items() if part != contents.parts.get(name)}
    contents = _store_parts(decision, ack.pipeline, contents, changes)
    pin = pin.but(job_id=ack.job_id, epoch=ack.epoch, serial=ack.serial, head=head)
    pin = pin.but(awaits_barriers=ack.awaited, heard_at=now)
    if ack.oldest_cursor:
        pin = pin.moved_to(ack.oldest_cursor.topic_id, ack.oldest_cursor.offset)
    decision.store(pin_key(ack.pipeline), pin)
    decision.effects.append(StoreManifest(head, contents, len(changes), pin.retained))
    _answer(decision, ack, head.checkpoint)
    return pin


def release(decision: Decision[State], pin: Pin, contents: Contents, pipeline: str, now: float) -> Pin:
    if not pin.job_id:
        job_id = pipeline.rpartition("-")[0]
        if job_id == pin.source_id:  # A copy into a database has no pin, and its end costs no write.
            decision.remember(pin_key(pipeline), Released(at=now))
        else:  # A stream's request may be on its way, and would hold the cache for ever.
            decision.store(pin_key(pipeline), Released(at=now, job_id=job_id))
        return pin
    decision.store(pin_key(pipeline), Released(at=now, job_id=pin.job_id))
    _store_parts(decision, pipeline, contents, dict.fromkeys(contents.parts))
    decision.send(Topic.CHECKPOINTS, pipeline, None)
    decision.effects.append(RemoveManifests(pin.job_id, pipeline))
    return pin.but(topic_id=None)


def _store_parts(
    decision: Decision[State], pipeline: str, contents: Contents, changes: dict[str, Part | None]
) -> Contents:
    if not changes:
        return contents
    parts = dict(contents.parts)  # The executor may still be writing the last ones.
    for name, part in changes.items():
        decision.store(part_key(pipeline, name), part)
        if part:
            parts[name] = part
        else:
            del parts[name]
    contents = contents.but(parts=parts)
    decision.changes[contents_key(pipeline)] = contents if parts else None
    return contents


def _answer(decision: Decision[State], ack: Acknowledgement, checkpoint: int | None) -> None:
    if ack.awaited:
        done = Completion(pipeline=ack.pipeline, epoch=ack.epoch, serial=ack.serial, checkpoint=checkpoint)
        decision.send(Topic.CHECKPOINTS, ack.pipeline, done)
