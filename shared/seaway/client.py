"""A typed client. It only writes to the command topic and reads the events and status topics."""

import contextlib
import json
import math
import time
import uuid
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from seaway.bus import codec
from seaway.bus.metrics import REPEAT_INTERVAL_S
from seaway.bus.publisher import Publisher
from seaway.bus.reader import Entry, TopicReader
from seaway.bus.topics import Topic
from seaway.errors import STILL_LOADING, BadInput, Transient
from seaway.jobs.amending import sealed
from seaway.jobs.definition import load_json
from seaway.jobs.sealing import seal_job
from seaway.model.public import (
    Amendment,
    Command,
    CommandType,
    Event,
    EventType,
    JobState,
    JobStatus,
    Sample,
    check_job_name,
)
from seaway.process import patiently
from seaway.settings import Settings

_POLL_S = 0.25
_RESEND_S = 1
_AT_REST = (JobState.PAUSED, JobState.CANCELED, JobState.FINISHED, JobState.FAILED)


class Client:
    """`job` is a name or an id. A refused command raises BadInput, and no answer in time raises Transient."""

    def __init__(self, settings: Settings | None = None, timeout_s: float = 60) -> None:
        self._settings, self._timeout_s = settings or Settings.load(), timeout_s
        self._publisher = Publisher(self._settings)

    def submit(self, job: Mapping[str, Any], name: str = "") -> Event:
        """Returns once the job is accepted. Its checks come after that, and show in its status."""
        sealed = seal_job(load_json(json.dumps(dict(job)), "job"), self._settings)
        return self._command(CommandType.SUBMIT, name and check_job_name(name), job=json.dumps(sealed))

    def update(self, name: str, job: Mapping[str, Any]) -> Event:
        """Gives a streaming job a new definition. Tables and sinks that stay keep their progress."""
        sealed = seal_job(load_json(json.dumps(dict(job)), "job"), self._settings)
        return self._command(CommandType.UPDATE, self.status(name).name, job=json.dumps(sealed))

    def amend(self, job: str, amendment: Amendment) -> Event:
        """An update that changes the stored definition, for a caller that does not have it."""
        return self._command(CommandType.UPDATE, self.status(job).name, amendment=sealed(amendment, self._settings))

    def verify(self, job: str, tables: Sequence[str] = (), repair: bool = False) -> Event:
        """The result appears in each pipeline's status, as the errand whose number is the reply's version."""
        return self._command(CommandType.VERIFY, self.status(job).name, tables=tuple(tables), repair=repair)

    def cutover(self, job: str, repair: bool = False) -> Event:
        return self._command(CommandType.CUTOVER, self.status(job).name, repair=repair)

    def replay(self, job: str, tables: Sequence[str] = ()) -> Event:
        return self._command(CommandType.REPLAY, self.status(job).name, tables=tuple(tables))

    def pause(self, job: str) -> Event:
        return self._command(CommandType.PAUSE, self.status(job).name)

    def resume(self, job: str) -> Event:
        return self._command(CommandType.RESUME, self.status(job).name)

    def cancel(self, job: str, force: bool = False) -> Event:
        return self._command(CommandType.CANCEL, self.status(job).name, force=force)

    def delete(self, job: str, force: bool = False) -> Event:
        return self._command(CommandType.DELETE, self.status(job).name, force=force)

    def resync(self, job: str, tables: Sequence[str] = ()) -> Event:
        return self._command(CommandType.RESYNC, self.status(job).name, tables=tuple(tables))

    def jobs(self) -> list[JobStatus]:
        with self._reader(Topic.STATUS) as reader:
            latest = {entry.key: entry.value for entry in reader.existing(self._timeout_s)}
        statuses = [codec.decode(value, JobStatus) for value in latest.values() if value]
        return sorted(statuses, key=lambda status: status.submitted_ms)

    def metrics(self) -> list[Sample]:
        """The last sample of each process that has reported within a minute."""
        with self._reader(Topic.METRICS) as reader:
            latest = {entry.key: entry.value for entry in reader.existing(self._timeout_s)}
        samples = [codec.decode(value, Sample) for _, value in sorted(latest.items()) if value]
        return [sample for sample in samples if time.time() - sample.time_ms / 1000 < 2 * REPEAT_INTERVAL_S]

    def status(self, job: str) -> JobStatus:
        jobs = self.jobs()
        for status in [s for s in jobs if s.name == job] + [s for s in jobs if s.id == job]:
            return status
        raise BadInput(f"There is no job named {job!r}.", "`seaway jobs` lists them.")

    def events(self, name: str, follow: bool = False) -> Generator[Event, None, None]:
        """The history under a job's name, which outlives the job until it expires."""
        with self._reader(Topic.EVENTS) as reader:
            past = [_event(entry) for entry in reader.existing(self._timeout_s) if entry.key == name]
            yield from past[max((n for n, e in enumerate(past, 1) if e.type is EventType.EXPIRED), default=0) :]
            while follow:
                if (entry := reader.poll(_POLL_S)) and entry.key == name:
                    yield _event(entry)

    def news(self, name: str) -> "News":
        return News(self._reader(Topic.EVENTS, from_now=True), name, self._timeout_s)

    def watch(self, reply: Event, timeout_s: float | None = None) -> Generator[JobStatus, None, None]:
        """Yields the job's status from a command's effect on, four times a second or more. Ends if it is deleted."""
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        with self._reader(Topic.STATUS, deadline - time.monotonic()) as reader:
            # A status is published before the reply to its command, but in another topic.
            existing = reader.existing(deadline - time.monotonic())
            latest = {entry.key: entry for entry in existing if entry.key == reply.name}.get(reply.name)
            while latest and latest.value:
                status = codec.decode(latest.value, JobStatus)
                if status.version >= reply.version:
                    if status.id != reply.job_id:
                        return
                    yield status
                if time.monotonic() > deadline:
                    raise Transient(f"Timed out waiting for the job {reply.name!r}.", "See `seaway status`.")
                latest = _next_under(reader, reply.name) or latest

    def wait(self, job: str, timeout_s: float | None = None) -> JobStatus:
        """A batch job: until it ends. A streaming one: until its targets have all that the source has committed now.

        It also returns for a job that cannot get there by itself, so look at the status's state and problems.
        """
        limit_s = math.inf if timeout_s is None else timeout_s
        deadline = time.monotonic() + limit_s
        patient = Client(self._settings, limit_s) if limit_s != self._timeout_s else self
        reply = patient._command(CommandType.FLUSH, patient.status(job).name)
        with contextlib.closing(self.watch(reply, deadline - time.monotonic())) as statuses:
            for status in statuses:
                if all(p.state in _AT_REST or p.flushed >= reply.version for p in status.pipelines):
                    return status
        raise BadInput(f"The job {job!r} was deleted.", "`seaway jobs` lists the others.")

    def _command(self, kind: CommandType, name: str, **fields: Any) -> Event:
        command = Command(id=uuid.uuid4().hex, type=kind, name=name, **fields)
        deadline = time.monotonic() + self._timeout_s
        with self._reader(Topic.EVENTS, from_now=True) as events:
            self._publisher.send(Topic.COMMANDS, name, command)
            self._publisher.flush(deadline - time.monotonic())
            while time.monotonic() < deadline:
                entry = events.poll(_POLL_S)
                if entry and (reply := _event(entry)).command_id == command.id:
                    if reply.fix == STILL_LOADING and time.monotonic() + _RESEND_S < deadline:
                        time.sleep(_RESEND_S)
                        command = command.but(id=uuid.uuid4().hex)
                        self._publisher.send(Topic.COMMANDS, name, command)
                        self._publisher.flush(self._timeout_s)
                        continue
                    if reply.type is EventType.REJECTED:
                        raise BadInput(reply.message, reply.fix)
                    return reply
        raise Transient(
            f"The coordinator did not answer in time; it will carry out the {kind} once it is back.",
            "Check that the coordinator service is up.",
        )

    def _reader(self, topic: Topic, timeout_s: float | None = None, from_now: bool = False) -> TopicReader:
        timeout_s = self._timeout_s if timeout_s is None else timeout_s
        return patiently(lambda: TopicReader(self._settings, topic, from_now=from_now), timeout_s)


class News:
    """A job's events from now on, for a caller that is busy watching its status."""

    def __init__(self, reader: TopicReader, name: str, timeout_s: float) -> None:
        self._reader, self._name, self._timeout_s = reader, name, timeout_s

    def at_hand(self) -> list[Event]:
        return [_event(entry) for entry in iter(lambda: self._reader.poll(0), None) if entry.key == self._name]

    def all_so_far(self) -> list[Event]:
        return [_event(entry) for entry in self._reader.arrived(self._timeout_s) if entry.key == self._name]

    def close(self) -> None:
        self._reader.close()


def _next_under(reader: TopicReader, key: str) -> Entry | None:
    deadline = time.monotonic() + _POLL_S
    while (left := deadline - time.monotonic()) > 0:
        if (entry := reader.poll(left)) and entry.key == key:
            return entry
    return None


def _event(entry: Entry) -> Event:
    """The reply to a JSON command is JSON."""
    value = entry.value or b""
    return codec.decode(value, Event) if value.startswith(codec.MARKER) else Event.model_validate_json(value)
