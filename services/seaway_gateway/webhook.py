"""Posts the cluster's events to a URL, at least once each. Gateways share the work through a consumer group."""

import contextlib
import logging
import time
from collections.abc import Iterator
from typing import Any

import requests
from confluent_kafka import KafkaException, Message

from seaway.bus.clients import new_consumer
from seaway.bus.events import read_event
from seaway.bus.topics import Topic
from seaway.errors import BadInput
from seaway.model.public import Event, EventType, JobState
from seaway.monitor.board import Board
from seaway.seatunnel.identity import number_from_id
from seaway.secrets import resolve_within
from seaway.settings import Settings

_BATCH, _GATHER_S, _TIMEOUT_S = 500, 1, 10
_LONGEST_PAUSE_S = 30
_CLOSES = ("LIFECYCLE_READER_CLOSE", "LIFECYCLE_WRITER_CLOSE", "LIFECYCLE_ENUMERATOR_CLOSE")
_LIFECYCLE = {JobState.RUNNING: ("LIFECYCLE_ENUMERATOR_OPEN", "LIFECYCLE_READER_OPEN")} | dict.fromkeys(
    (JobState.FINISHED, JobState.FAILED, JobState.CANCELED, JobState.PAUSED), _CLOSES
)
_log = logging.getLogger(__name__)


class Webhook:
    def __init__(self, settings: Settings, board: Board) -> None:
        self._settings, self._board = settings, board
        headers = {name: resolve_within(value, settings) for name, value in settings.webhook_headers.items()}
        self._url, self._session = resolve_within(settings.webhook_url or "", settings), requests.Session()
        self._session.headers.update(headers)
        try:
            self._session.get_adapter(self._url)
            self._session.prepare_request(requests.Request("POST", self._url))
        except (requests.RequestException, ValueError):  # Its text would repeat the URL, which may hold a secret.
            raise BadInput("webhook_url or webhook_headers is not valid.", "Give an http or https URL.") from None
        self._sent = self._failures = 0

    def gauges(self) -> dict[str, float]:
        return {"webhook_events_total": self._sent, "webhook_failures_total": self._failures}

    def run(self) -> None:
        group = {
            "group.id": f"{self._settings.cluster}.webhook",
            "enable.partition.eof": False,
            "session.timeout.ms": 10_000,
            "max.poll.interval.ms": 86_400_000,  # It waits for the receiver between two polls.
        }
        consumer = new_consumer(self._settings, group)
        consumer.subscribe([Topic.EVENTS.of(self._settings)])
        while True:
            if messages := [message for message in consumer.consume(_BATCH, _GATHER_S) if not message.error()]:
                if items := [item for message in messages for item in self._items(message)]:
                    self._post(items)
                with contextlib.suppress(KafkaException):  # They are then posted again.
                    consumer.commit(asynchronous=False)

    def _items(self, message: Message) -> Iterator[dict[str, Any]]:
        try:
            event = read_event(message.value())
        except ValueError:
            return
        if event.type is EventType.OUTPUT or event.is_routine:  # Output is rows.
            return
        common = {"jobId": self._number(event), "createdTime": event.time_ms}
        if event.changed_table:
            change = {"tableIdentifier": event.changed_table, "statement": event.message}
            yield {"eventType": "SCHEMA_CHANGE_UPDATE_COLUMNS", **common, **change}
        if event.type is EventType.STATE and event.state:
            yield from ({"eventType": kind, **common} for kind in _LIFECYCLE.get(event.state, ()))
        yield {"eventType": f"SEAWAY_{event.type.upper()}", **common, "event": event.model_dump(mode="json")}

    def _number(self, event: Event) -> str | None:
        if not event.job_id:
            return None
        is_recent = time.time() - event.time_ms / 1000 < 5 and event.type is not EventType.DELETED
        entry = self._board.await_job(event.job_id, 0.5 if is_recent else 0)
        return str(entry.number if entry else number_from_id(event.job_id))

    def _post(self, items: list[dict[str, Any]]) -> None:
        pause_s = 0.5
        while trouble := self._try(items):
            if pause_s < 1:
                _log.warning("The webhook %s. Its events wait in Kafka.", trouble)
            self._failures += 1
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
        self._sent += len(items)

    def _try(self, items: list[dict[str, Any]]) -> str:
        try:
            with self._session.post(self._url, json=items, timeout=_TIMEOUT_S, allow_redirects=False) as reply:
                return "" if 200 <= reply.status_code < 300 else f"answered with status {reply.status_code}"
        except requests.RequestException as error:
            return f"cannot be reached ({type(error).__name__})"
