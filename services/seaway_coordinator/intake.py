"""Reads the public command topic, where anything may arrive, and re-keys what is well-formed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from seaway.bus import codec
from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.errors import BadInput
from seaway.jobs.allowing import require_allowed_connector
from seaway.jobs.amending import sealed
from seaway.jobs.catalog_urls import connector_at, open_catalogued
from seaway.jobs.definition import MAX_JOB_BYTES, Env, load_json
from seaway.jobs.options import first_mistake
from seaway.jobs.sealing import seal_job
from seaway.model.base import Message
from seaway.model.messages import CatalogRefresh, KeyedCommand
from seaway.model.public import MAX_NAME_LENGTH, Command, CommandType, Event, EventType, check_job_name
from seaway.settings import Settings

_SHAPE = 'Send {"id": "c1", "type": "pause", "name": "orders"}; a submit or an update also has "job".'


@dataclass(frozen=True)
class Restore:
    command_id: str
    reply_in_json: bool
    job: str  # A name or an id. Empty: all.


class Intake(Machine[Message]):
    inbox = Topic.COMMANDS
    tick_s = 60

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def handle(self, states: Mapping[str, Message], key: str, message: bytes | None, now: float) -> Decision[Message]:
        decision: Decision[Message] = Decision()
        data = message or b""
        is_json = not data.startswith(codec.MARKER)
        fields: dict[str, Any] = {}
        try:
            fields = load_json(data, "command") if is_json else _avro_fields(data)
            command = self._command(fields)
            if command.type is CommandType.REFRESH:
                source = connector_at(command.url, command.password, self._settings)
                require_allowed_connector(source, self._settings)
                refresh = CatalogRefresh(command_id=command.id, reply_in_json=is_json, source=source)
                decision.send(Topic.CATALOG_REQUESTS, open_catalogued(source, self._settings).endpoint, refresh)
            elif command.type is CommandType.RESTORE:
                decision.effects.append(Restore(command.id, is_json, command.name))
            else:
                keyed = KeyedCommand(command=command.but(url="", password=""), reply_in_json=is_json)
                decision.send(Topic.COORDINATOR_INBOX, command.name, keyed)
        except BadInput as error:
            name = _label(fields.get("name")) or ""
            rejection = Event(
                type=EventType.REJECTED,
                time_ms=int(now * 1000),
                command_id=_label(fields.get("id")),
                name=name,
                message=error.cause,
                fix=error.fix,
            )
            decision.send(Topic.EVENTS, name, rejection, as_json=is_json)
        return decision

    def _command(self, fields: dict[str, Any]) -> Command:
        values = {name: value for name, value in fields.items() if value is not None}
        if isinstance(values.get("type"), str):
            values["type"] = values["type"].lower()
        if type(values.get("id")) is int:
            values["id"] = str(values["id"])
        job = values.pop("job", None)
        try:
            command = Command.model_validate(values)
        except ValidationError as error:
            raise BadInput(f"The command is malformed: {first_mistake(error)}.", _SHAPE) from None
        if command.type is CommandType.REFRESH or (command.type is CommandType.RESTORE and not command.name):
            return command
        if command.amendment:
            command = command.but(amendment=sealed(command.amendment, self._settings))
        if command.type is CommandType.SUBMIT or (command.type is CommandType.UPDATE and not command.amendment):
            job = load_json(job, "job") if isinstance(job, str) else job
            if not isinstance(job, dict):
                raise BadInput(f"This {command.type} needs a job, as a JSON object.", _SHAPE)
            name = command.name or Env.parse(job.get("env") or {}, "env").name
            command = command.but(name=name, job=json.dumps(seal_job(job, self._settings), ensure_ascii=False))
        check_job_name(command.name)
        return command


def _avro_fields(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_JOB_BYTES:
        raise BadInput(f"The command is larger than {MAX_JOB_BYTES >> 10} KiB.", "Name tables by pattern.")
    try:
        return codec.decode_fields(data, Command)[1]
    except codec.Undecodable as error:
        raise BadInput(f"The command cannot be read: {error}.", "Encode it with schemas/command.avsc.") from None


def _label(value: object) -> str | None:
    return str(value)[:MAX_NAME_LENGTH] if isinstance(value, str | int) else None
