"""A typed client. It commands and watches jobs through the public topics alone."""

import contextlib
import itertools
import json
import math
import time
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from seaway.bus import codec
from seaway.bus.events import News, read_event
from seaway.bus.member import TAGS_PREFIX
from seaway.bus.metrics import is_fresh
from seaway.bus.publisher import Publisher
from seaway.bus.reader import Entry, TopicReader
from seaway.bus.topics import Topic
from seaway.errors import STILL_LOADING, BadInput, Transient
from seaway.jobs.amending import sealed
from seaway.jobs.definition import load_json
from seaway.jobs.sealing import seal_job
from seaway.members import ClusterMember, cluster_members
from seaway.model.members import Retagging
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

TIMEOUT_S, RESTORE_TIMEOUT_S = 60, 900

_POLL_S = 0.25
_COMMANDS_IN_FLIGHT = 1000  # Another client's command queues behind no more than these.
_RESEND_S = 1
_AT_REST = (JobState.PAUSED, JobState.CANCELED, JobState.FINISHED, JobState.FAILED)


class Client:
    """A refused command raises BadInput, and no answer in time raises Transient.

    `job` is a name or an id. A command also takes the job's status, which spares looking it up.
    """

    def __init__(self, settings: Settings | None = None, timeout_s: float = TIMEOUT_S) -> None:
        self._settings, self._timeout_s = settings or Settings.load(), timeout_s
        self._publisher = Publisher(self._settings)

    def submit(self, job: Mapping[str, Any], name: str = "") -> Event:
        """Returns once the job is accepted. Its checks come after that, and show in its status."""
        return _accepted(*self.submit_all({name: job}))

    def submit_all(self, jobs: Mapping[str, Mapping[str, Any]]) -> list[Event]:
        """Submits jobs by name, many at a time. Returns the replies in the same order, rejections included.

        Nothing is sent if a name is not valid or a job is too large.
        """
        return self._exchange(
            [
                _new(CommandType.SUBMIT, name and check_job_name(name), job=self._sealed(job))
                for name, job in jobs.items()
            ]
        )

    def update(self, name: str | JobStatus, job: Mapping[str, Any]) -> Event:
        """Gives a streaming job a new definition. Tables and sinks that stay keep their progress."""
        text = self._sealed(job)
        return self._command(CommandType.UPDATE, self._name_of(name), job=text)

    def amend(self, job: str | JobStatus, amendment: Amendment) -> Event:
        """An update that changes the stored definition, for a caller that does not have it."""
        return self._command(CommandType.UPDATE, self._name_of(job), amendment=sealed(amendment, self._settings))

    def verify(self, job: str | JobStatus, tables: Sequence[str] = (), repair: bool = False) -> Event:
        """The result appears in each pipeline's status, as the errand whose number is the reply's version."""
        return self._command(CommandType.VERIFY, self._name_of(job), tables=tuple(tables), repair=repair)

    def cutover(self, job: str | JobStatus, repair: bool = False) -> Event:
        return self._command(CommandType.CUTOVER, self._name_of(job), repair=repair)

    def replay(self, job: str | JobStatus, tables: Sequence[str] = ()) -> Event:
        return self._command(CommandType.REPLAY, self._name_of(job), tables=tuple(tables))

    def pause(self, job: str | JobStatus) -> Event:
        return self._command(CommandType.PAUSE, self._name_of(job))

    def resume(self, job: str | JobStatus) -> Event:
        return self._command(CommandType.RESUME, self._name_of(job))

    def savepoint(self, job: str | JobStatus) -> Event:
        """Stops the job. Its status's `savepoint` becomes `done` once the checkpoint storage has it."""
        return self._command(CommandType.SAVEPOINT, self._name_of(job))

    def restore(self, job: str = "") -> Event:
        """Brings back all the jobs that a lost cluster saved, or one of them. Returns once they are back."""
        return self._command(CommandType.RESTORE, job and check_job_name(job))

    def cancel(self, job: str | JobStatus, force: bool = False) -> Event:
        return self._command(CommandType.CANCEL, self._name_of(job), force=force)

    def delete(self, job: str | JobStatus, force: bool = False) -> Event:
        return self._command(CommandType.DELETE, self._name_of(job), force=force)

    def delete_all(self, names: Sequence[str]) -> list[Event]:
        """Returns the replies, rejected ones included."""
        return self._exchange([_new(CommandType.DELETE, name) for name in names])

    def resync(self, job: str | JobStatus, tables: Sequence[str] = ()) -> Event:
        return self._command(CommandType.RESYNC, self._name_of(job), tables=tuple(tables))

    def refresh_catalog(self, url: str, password: str = "") -> Event:
        """Has the catalog forget a database's tables and read them anew. Returns once it has."""
        return self._command(CommandType.REFRESH, "", **seal_job({"url": url, "password": password}, self._settings))

    def jobs(self) -> list[JobStatus]:
        statuses = [codec.decode(value, JobStatus) for value in self._encoded_statuses().values()]
        return sorted(statuses, key=lambda status: status.submitted_ms)

    def metrics(self) -> list[Sample]:
        """The last sample of each process that has reported within a minute."""
        with self._reader(Topic.METRICS) as reader:
            latest = {entry.key: entry.value for entry in reader.existing(self._timeout_s)}
        samples = [codec.decode(value, Sample) for _, value in sorted(latest.items()) if value]
        return [sample for sample in samples if is_fresh(sample, time.time())]

    def members(self) -> list[ClusterMember]:
        """The instances of the services that own work, and what each owns."""
        return cluster_members(self._settings, self._timeout_s)

    def retag(self, worker: str, tags: Mapping[str, str]) -> None:
        """Replaces the tags of a worker, named by its instance, until it restarts."""
        for message in (Retagging(tags=dict(tags)), None):
            self._publisher.send(Topic.ASSIGNMENTS, TAGS_PREFIX + worker, message)
        self._publisher.flush(self._timeout_s)

    def status(self, job: str) -> JobStatus:
        return self.statuses([job])[0]

    def statuses(self, jobs: Sequence[str]) -> list[JobStatus]:
        encoded = self._encoded_statuses(_only(jobs))
        found = {job: codec.decode(encoded[job], JobStatus) for job in jobs if job in encoded}
        if not found.keys() >= set(jobs):
            found = {status.id: status for status in self.jobs()} | found
        for job in jobs:
            if job not in found:
                raise BadInput(f"There is no job named {job!r}.", "`seaway jobs` lists them.")
        return [found[job] for job in jobs]

    def events(self, name: str, follow: bool = False) -> Generator[Event, None, None]:
        """The history under a job's name, which outlives the job until it expires."""
        with self._reader(Topic.EVENTS, key=name) as reader:
            past = [read_event(entry.value) for entry in reader.existing(self._timeout_s) if entry.key == name]
            yield from past[max((n for n, e in enumerate(past, 1) if e.type is EventType.EXPIRED), default=0) :]
            while follow:
                if (entry := reader.poll(_POLL_S)) and entry.key == name:
                    yield read_event(entry.value)

    def news(self, name: str) -> News:
        return News(self._reader(Topic.EVENTS, from_now=True, key=name), name, self._timeout_s)

    def watch(self, reply: Event, timeout_s: float | None = None) -> Generator[JobStatus, None, None]:
        """Yields the job's status from a command's effect on, four times a second or more. Ends if it is deleted."""
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        with self._reader(Topic.STATUS, deadline - time.monotonic(), key=reply.name) as reader:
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
                    raise _timed_out(reply)
                latest = _next_under(reader, reply.name) or latest

    def await_all(
        self, replies: Sequence[Event], reached: Callable[[Event, JobStatus], bool], timeout_s: float | None = None
    ) -> Generator[JobStatus | None, None, None]:
        """For each reply in turn: its job's status once that has `reached` something, or None if it was deleted."""
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        with self._reader(Topic.STATUS, deadline - time.monotonic(), key=_only([r.name for r in replies])) as reader:
            latest = {entry.key: entry.value for entry in reader.existing(deadline - time.monotonic())}

            def outcome(reply: Event) -> JobStatus | None:
                while value := latest.get(reply.name):
                    status = codec.decode(value, JobStatus)
                    if status.version >= reply.version:
                        if status.id != reply.job_id:
                            break
                        if reached(reply, status):
                            return status
                    while latest[reply.name] is value:
                        if time.monotonic() > deadline:
                            raise _timed_out(reply)
                        if entry := reader.poll(_POLL_S):
                            latest[entry.key] = entry.value
                return None

            yield from map(outcome, replies)

    def wait(self, job: str, timeout_s: float | None = None) -> JobStatus:
        """A batch job: until it ends. A streaming one: until its targets have all that the source has committed now.

        It also returns for a job that cannot get there by itself, so look at the status's state and problems.
        """
        (status,) = self.wait_all([job], timeout_s)
        return status

    def wait_all(self, jobs: Sequence[str], timeout_s: float | None = None) -> Generator[JobStatus, None, None]:
        """As `wait` for each job in turn, within one timeout."""
        limit_s = math.inf if timeout_s is None else timeout_s
        deadline = time.monotonic() + limit_s
        patient = Client(self._settings, limit_s) if limit_s != self._timeout_s else self
        found = patient.statuses(jobs)
        # A copy that is under way needs no flush. A job at rest does: a command that restarts it may be on its way.
        names = {s.name: None for s in found if s.streaming or s.state not in (JobState.CREATED, JobState.RUNNING)}
        flushes = {r.name: _accepted(r) for r in patient._exchange([_new(CommandType.FLUSH, name) for name in names])}

        def is_done(reply: Event, status: JobStatus) -> bool:
            flush = reply.version if reply.name in flushes else math.inf
            return all(p.state in _AT_REST or p.flushed >= flush for p in status.pipelines)

        marks = [flushes.get(status.name) or _as_event(status) for status in found]
        with contextlib.closing(self.await_all(marks, is_done, deadline - time.monotonic())) as statuses:
            for job, status in zip(jobs, statuses, strict=True):
                if status is None:
                    raise BadInput(f"The job {job!r} was deleted.", "`seaway jobs` lists the others.")
                yield status

    def _name_of(self, job: str | JobStatus) -> str:
        return (self.status(job) if isinstance(job, str) else job).name

    def _sealed(self, job: Mapping[str, Any]) -> str:
        return json.dumps(seal_job(load_json(json.dumps(dict(job)), "job"), self._settings))

    def _encoded_statuses(self, key: str = "") -> dict[str, bytes]:
        with self._reader(Topic.STATUS, key=key) as reader:
            latest = {entry.key: entry.value for entry in reader.existing(self._timeout_s)}
        return {name: value for name, value in latest.items() if value}

    def _command(self, kind: CommandType, name: str, **fields: Any) -> Event:
        return _accepted(*self._exchange([_new(kind, name, **fields)]))

    def _exchange(self, commands: Sequence[Command]) -> list[Event]:
        """A job whose plug-in is still being tried is sent again, until the timeout."""
        replies, deadline = self._exchange_once(commands), time.monotonic() + self._timeout_s - _RESEND_S
        while (early := [n for n, r in enumerate(replies) if r.fix == STILL_LOADING]) and time.monotonic() < deadline:
            time.sleep(_RESEND_S)
            again = self._exchange_once([commands[number].but(id=uuid.uuid4().hex) for number in early])
            for number, reply in zip(early, again, strict=True):
                replies[number] = reply
        return replies

    def _exchange_once(self, commands: Sequence[Command]) -> list[Event]:
        """Sends commands and gathers their replies. The timeout applies to a silence."""
        if not commands:
            return []
        unsent, awaited, replies = iter(commands), set[str](), dict[str, Event]()
        deadline = time.monotonic() + self._timeout_s
        with self._reader(Topic.EVENTS, from_now=True, key=_only([command.name for command in commands])) as events:
            while len(replies) < len(commands):
                has_room = len(awaited) <= _COMMANDS_IN_FLIGHT // 2
                if has_room and (batch := list(itertools.islice(unsent, _COMMANDS_IN_FLIGHT // 2))):
                    for command in batch:
                        self._publisher.send(Topic.COMMANDS, command.name, command)
                        awaited.add(command.id)
                    self._publisher.flush(deadline - time.monotonic())
                if time.monotonic() >= deadline:
                    raise _unanswered(commands[0].type, len(replies) + len(awaited), len(commands))
                entry = events.poll(_POLL_S)
                if entry and (reply := read_event(entry.value)).command_id and reply.command_id in awaited:
                    awaited.remove(reply.command_id)
                    replies[reply.command_id], deadline = reply, time.monotonic() + self._timeout_s
        return [replies[command.id] for command in commands]

    def _reader(
        self, topic: Topic, timeout_s: float | None = None, from_now: bool = False, key: str = ""
    ) -> TopicReader:
        timeout_s = self._timeout_s if timeout_s is None else timeout_s
        return patiently(lambda: TopicReader(self._settings, topic, from_now=from_now, key=key), timeout_s)


def _new(kind: CommandType, name: str, **fields: Any) -> Command:
    return Command(id=uuid.uuid4().hex, type=kind, name=name, **fields)


def _accepted(reply: Event) -> Event:
    if reply.type is EventType.REJECTED:
        raise BadInput(reply.message, reply.fix)
    return reply


def _as_event(status: JobStatus) -> Event:
    return Event(
        type=EventType.STATE, time_ms=status.updated_ms, name=status.name, job_id=status.id, version=status.version
    )


def _only(names: Sequence[str]) -> str:
    """The key whose partition has all that concerns these jobs, if there is one."""
    return names[0] if len(names) == 1 else ""


def _timed_out(reply: Event) -> Transient:
    return Transient(f"Timed out waiting for the job {reply.name!r}.", "See `seaway status`.")


def _unanswered(kind: CommandType, sent: int, total: int) -> Transient:
    if kind is CommandType.REFRESH:
        return Transient("The catalog did not answer in time.", "Check the database, the catalog and the coordinator.")
    unsent = f" Only the first {sent:,} of {total:,} were sent." if sent < total else ""
    return Transient(
        f"The coordinator did not answer in time; it will carry out the {kind} once it is back.{unsent}",
        "Check that the coordinator service is up.",
    )


def _next_under(reader: TopicReader, key: str) -> Entry | None:
    deadline = time.monotonic() + _POLL_S
    while (left := deadline - time.monotonic()) > 0:
        if (entry := reader.poll(left)) and entry.key == key:
            return entry
    return None
