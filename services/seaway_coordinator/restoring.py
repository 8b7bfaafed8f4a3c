"""Carries out a restore: reads what lost clusters left in the storage, and hands each job to its partition."""

import contextlib
import itertools
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from seaway.bus import codec
from seaway.bus.admin import Admin
from seaway.bus.events import read_event
from seaway.bus.publisher import Publisher, Send
from seaway.bus.reader import TopicReader
from seaway.bus.topics import Topic
from seaway.errors import BadInput, SeawayError, Transient
from seaway.model.public import Event, EventType
from seaway.process import patiently, start_vital_thread
from seaway.settings import Settings
from seaway.storage.archive import Archive, present_life
from seaway.storage.manifests import last_good
from seaway.storage.stores import FIX, Store
from seaway_coordinator.intake import Restore
from seaway_coordinator.state import ENDING, JobRecord, SavedJob

_JOBS_IN_FLIGHT = 500
_TIMEOUT_S = 60
_MOST_LINES = 20
_log = logging.getLogger(__name__)


@dataclass
class Findings:
    jobs: dict[str, SavedJob] = field(default_factory=dict)  # By name.
    waiting: dict[str, set[str]] = field(default_factory=dict)  # By life, all the names that it has yet to restore.
    damaged: list[str] = field(default_factory=list)


def find_saved_jobs(store: Store, settings: Settings, life: str, wanted: str, now: float) -> Findings:
    """Of every life but this one. `wanted` is a name or an id, or empty for all."""
    archive, found = Archive(store, settings.cluster), Findings()
    for lost in sorted(set(archive.open_lives()) - {life}):
        records, events = archive.read(lost, Topic.COORDINATOR_STATE), archive.read(lost, Topic.EVENTS)
        found.damaged += records.damaged + events.damaged
        found.waiting[lost] = set()
        for name in records.values.keys() - archive.restored(lost):
            record = codec.decode(records.values[name][-1], JobRecord)
            if not record.job or _has_expired(record, settings, now):
                continue
            found.waiting[lost].add(name)
            is_newest = name not in found.jobs or found.jobs[name].record.changed_at < record.changed_at
            if is_newest and wanted in ("", name, record.job.id):
                found.jobs[name] = SavedJob(
                    record=record,
                    cluster_id=records.cluster_id,
                    is_doubtful=name in records.doubtful,
                    history=tuple(_events(events.values.get(name, ()))),
                )
    for name, saved in found.jobs.items():
        assert saved.record.job
        copies = [p.plan for p in saved.record.job.pipelines if not p.plan.source_id and p.stage not in ENDING]
        last = [last_good(store, p.job_id, p.writer_id(sink)) for p in copies for sink in range(len(p.sinks))]
        found.jobs[name] = saved.but(manifests=tuple(manifest for manifest, _ in last if manifest))
        found.damaged += (path for _, paths in last for path in paths)
    return found


class Restorer:
    """A restore that is cut short can be repeated."""

    def __init__(self, settings: Settings, admin: Admin, store: Store) -> None:
        self._settings, self._admin, self._store = settings, admin, store
        self._archive = Archive(store, settings.cluster)
        self._one_at_a_time = threading.Lock()

    def perform(self, request: Restore, _post: object) -> None:
        start_vital_thread("restore", lambda: self._answer(request))

    def _answer(self, request: Restore) -> None:
        publisher, kind, fix = Publisher(self._settings), EventType.REJECTED, FIX
        try:
            with self._one_at_a_time:
                message, kind, fix = self._restore(request, publisher), EventType.ACCEPTED, ""
        except SeawayError as error:
            message, fix = error.cause, error.fix
        except OSError as error:
            message = f"The checkpoint storage failed: {error}."
        except Exception as error:  # What the storage holds must not stop the jobs that run.
            _log.exception("A restore failed.")
            message, fix = f"The restore met an unexpected {type(error).__name__}.", "See the coordinator's log."
        reply = Event(type=kind, time_ms=int(time.time() * 1000), command_id=request.command_id, message=message)
        send = Send(Topic.EVENTS, request.job, reply.but(name=request.job, fix=fix), request.reply_in_json)
        publisher.send_bytes(send.topic, send.key, send.value())
        publisher.flush()

    def _restore(self, request: Restore, publisher: Publisher) -> str:
        life = present_life(self._settings, self._admin)
        found = find_saved_jobs(self._store, self._settings, life, request.job, time.time())
        lines = _few([f"{path} is damaged, and was passed over." for path in found.damaged])
        if not found.jobs and (request.job or lines):
            raise BadInput(
                "\n".join([f"The checkpoint storage has no job {request.job or 'left'} to restore.", *lines]),
                "Check the name, and that `cluster` and the checkpoint storage are set as they were.",
            )
        replies = list(self._hand_over(found.jobs, request.command_id, publisher))
        refused = [reply for reply in replies if reply.type is EventType.REJECTED]
        names = {reply.name for reply in replies if reply.type is EventType.ACCEPTED}
        if names:
            patiently(lambda: self._check_saved(life, {name: found.jobs[name].record for name in names}), _TIMEOUT_S)
        for lost, waiting in found.waiting.items():
            if waiting <= names and not found.damaged:  # Damaged files stay, for whoever can mend them.
                self._archive.close(lost)
            elif waiting & names:
                self._archive.note_restored(lost, waiting & names)
        if not replies:
            return "The checkpoint storage has no lost cluster's jobs left to restore."
        unfinished = [name for name in sorted(names) if (job := found.jobs[name].record.job) and job.unfinished]
        doubt = "{} is paused, since a damaged file may have changed or ended it. Check it, then resume it."
        lines += _few([doubt.format(name) for name in unfinished if found.jobs[name].is_doubtful])
        lines.insert(0, f"Restored jobs: {len(unfinished):,} unfinished, {len(names) - len(unfinished):,} ended.")
        if refused:
            lines += _few([f"{reply.name} was not restored. {reply.message}" for reply in refused])
            raise BadInput("\n".join(lines), refused[0].fix)
        return "\n".join(lines)

    def _hand_over(self, jobs: dict[str, SavedJob], command_id: str, publisher: Publisher) -> Iterator[Event]:
        unsent = iter(jobs.items())
        with TopicReader(self._settings, Topic.EVENTS, from_now=True) as events:
            while awaited := dict(itertools.islice(unsent, _JOBS_IN_FLIGHT)):
                for name, saved in awaited.items():
                    publisher.send(Topic.COORDINATOR_INBOX, name, saved.but(command_id=f"{command_id}/job"))
                heard = time.monotonic()
                while awaited:
                    if time.monotonic() - heard > _TIMEOUT_S:
                        raise Transient("A coordinator did not answer in time.", "Run `seaway restore` again.")
                    entry = events.poll(0.25)
                    for reply in _events([entry.value] if entry and entry.value else ()):
                        if reply.command_id == f"{command_id}/job" and reply.name in awaited:
                            del awaited[reply.name]
                            heard = time.monotonic()
                            yield reply

    def _check_saved(self, life: str, records: dict[str, JobRecord]) -> None:
        """The lost cluster's copy counts until this one has its own."""
        missing = records.keys() - self._archive.read(life, Topic.COORDINATOR_STATE).values.keys()
        if not all(_has_expired(records[name], self._settings, time.time()) for name in missing):
            time.sleep(1)
            raise Transient("The jobs are restored, but the checkpoint storage has not taken them anew.", FIX)


def _has_expired(record: JobRecord, settings: Settings, now: float) -> bool:
    is_old = now - record.changed_at > 60 * settings.history_job_expire_minutes
    return is_old and not (record.job and record.job.unfinished)


def _events(values: Sequence[bytes]) -> Iterator[Event]:
    for value in values:
        with contextlib.suppress(ValueError):
            yield read_event(value)


def _few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"And {more:,} more."] * (more > 0)
