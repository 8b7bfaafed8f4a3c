"""The catalog's machine. A lookup is answered by a fetch that began after it arrived, so no answer is stale."""

from collections.abc import Mapping
from dataclasses import dataclass

from seaway.bus.topics import Topic
from seaway.connectors.protocols import CataloguedSource
from seaway.connectors.registry import open_source
from seaway.control.machine import Decision, Machine
from seaway.errors import SeawayError
from seaway.model.base import Message, Problem, Record
from seaway.model.messages import CatalogEntry, TableLookup, TablesFound
from seaway.model.plans import Connector, TablePlan
from seaway.model.tables import TableSchema
from seaway.settings import Settings


class KnownTable(Record):
    schema_version: str
    number: int


class Endpoint(Message):
    tables: dict[str, KnownTable] = {}
    fetching: tuple[TableLookup, ...] = ()
    queued: tuple[TableLookup, ...] = ()


@dataclass(frozen=True)
class Fetch:
    endpoint: str
    source: Connector


@dataclass(frozen=True)
class Fetched:
    tables: list[TableSchema]
    problem: Problem | None = None


class Catalog(Machine[Endpoint]):
    inbox = Topic.CATALOG_REQUESTS
    accepts = (TableLookup,)
    state_topic = Topic.CATALOG_STATE
    state_types = (Endpoint,)
    tick_s = 60

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def handle(
        self, states: Mapping[str, Endpoint], key: str, message: TableLookup | Fetched, now: float
    ) -> Decision[Endpoint]:
        decision: Decision[Endpoint] = Decision()
        endpoint = states.get(key, Endpoint())
        if isinstance(message, Fetched):
            for lookup in endpoint.fetching:
                decision.send(Topic.COORDINATOR_INBOX, lookup.job_name, self._answer(lookup, message))
            endpoint = endpoint.but(fetching=())
            if not message.problem:
                endpoint = _record_versions(decision, key, endpoint, message.tables)
        elif message not in endpoint.fetching + endpoint.queued:
            endpoint = endpoint.but(queued=(*endpoint.queued, message))
        decision.remember(key, self._fetch_next(decision, key, endpoint))
        return decision

    def recover(self, states: Mapping[str, Endpoint], now: float) -> Decision[Endpoint]:
        """Fetches died with the last process. The coordinator asks again."""
        return Decision(changes={key: endpoint.but(fetching=(), queued=()) for key, endpoint in states.items()})

    def _fetch_next(self, decision: Decision[Endpoint], key: str, endpoint: Endpoint) -> Endpoint:
        if endpoint.fetching or not endpoint.queued:
            return endpoint
        # One job's wrong password must not fail another's lookup, nor a right one open the door for it.
        logins = [self._login(lookup) for lookup in endpoint.queued]
        decision.effects.append(Fetch(key, endpoint.queued[0].source))
        return endpoint.but(
            fetching=tuple(lookup for lookup, login in zip(endpoint.queued, logins, strict=True) if login == logins[0]),
            queued=tuple(lookup for lookup, login in zip(endpoint.queued, logins, strict=True) if login != logins[0]),
        )

    def _login(self, lookup: TableLookup) -> str:
        try:
            return open_catalogued(lookup.source, self._settings).credentials
        except SeawayError:
            return lookup.pipeline

    def _answer(self, lookup: TableLookup, fetched: Fetched) -> TablesFound:
        answer = TablesFound(pipeline=lookup.pipeline, revision=lookup.revision)
        if fetched.problem:
            return answer.but(problem=fetched.problem)
        try:
            chosen = open_catalogued(lookup.source, self._settings).select(fetched.tables)
            return answer.but(tables=tuple(TablePlan(table=table) for table in chosen))
        except SeawayError as error:
            return answer.but(problem=Problem.of(error))


def open_catalogued(connector: Connector, settings: Settings) -> CataloguedSource:
    source = open_source(connector, settings)
    assert isinstance(source, CataloguedSource)
    return source


def _record_versions(decision: Decision[Endpoint], key: str, endpoint: Endpoint, tables: list[TableSchema]) -> Endpoint:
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
    return endpoint.but(tables=known)
