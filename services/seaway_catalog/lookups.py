"""The catalog's machine: it hands requests to the cache, sends on the answers, and numbers each table's versions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.model.base import Message, Problem, Record
from seaway.model.messages import CatalogEntry, CatalogRefresh, TableLookup, TablesFound
from seaway.model.plans import TablePlan
from seaway.model.public import Event, EventType
from seaway.model.tables import TableSchema

Request = TableLookup | CatalogRefresh


class KnownTable(Record):
    schema_version: str
    number: int


class Endpoint(Message):
    tables: dict[str, KnownTable] = {}


@dataclass(frozen=True)
class Ask:
    """A restart loses it. The coordinator asks again."""

    endpoint: str
    request: Request


@dataclass(frozen=True)
class Answered:
    request: Request
    tables: Sequence[TableSchema] = ()
    problem: Problem | None = None


@dataclass(frozen=True)
class Fetched:
    tables: Sequence[TableSchema]


class Catalog(Machine[Endpoint]):
    inbox = Topic.CATALOG_REQUESTS
    accepts = (TableLookup, CatalogRefresh)
    state_topic = Topic.CATALOG_STATE
    state_types = (Endpoint,)
    tick_s = 60

    def handle(
        self, states: Mapping[str, Endpoint], key: str, message: Request | Answered | Fetched, now: float
    ) -> Decision[Endpoint]:
        decision: Decision[Endpoint] = Decision()
        match message:
            case Fetched(tables):
                _record_versions(decision, key, states.get(key, Endpoint()), tables)
            case Answered(TableLookup() as lookup, tables, problem):
                plans = tuple(TablePlan(table=table) for table in tables)
                found = TablesFound(pipeline=lookup.pipeline, revision=lookup.revision, tables=plans, problem=problem)
                decision.send(Topic.COORDINATOR_INBOX, lookup.job_name, found)
            case Answered(CatalogRefresh() as refresh, tables, problem):
                reply = Event(type=EventType.ACCEPTED, time_ms=int(now * 1000), command_id=refresh.command_id)
                reply = reply.but(message=f"Read {len(tables):,} table{'s' * (len(tables) != 1)} of {key}.")
                if problem:
                    reply = reply.but(type=EventType.REJECTED, message=problem.cause, fix=problem.fix)
                decision.send(Topic.EVENTS, "", reply, as_json=refresh.reply_in_json)
            case TableLookup() | CatalogRefresh():
                decision.effects.append(Ask(key, message))
        return decision


def _record_versions(decision: Decision[Endpoint], key: str, endpoint: Endpoint, tables: Sequence[TableSchema]) -> None:
    known = {}
    for table in tables:
        entry = endpoint.tables.get(table.id)
        if entry is None or entry.schema_version != table.version:
            entry = KnownTable(schema_version=table.version, number=entry.number + 1 if entry else 1)
            decision.send(Topic.CATALOG_TABLES, f"{key}/{table.id}", CatalogEntry(version=entry.number, table=table))
        known[table.id] = entry
    for dropped in endpoint.tables.keys() - known.keys():
        decision.send(Topic.CATALOG_TABLES, f"{key}/{dropped}", None)
    if known != endpoint.tables:
        decision.store(key, endpoint.but(tables=known))
