"""Answers requests from the cache, in the thread of their endpoint."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from weakref import WeakValueDictionary

from seaway.connectors.catalog_cache import CatalogCache
from seaway.connectors.protocols import CataloguedSource
from seaway.errors import SeawayError
from seaway.jobs.catalog_urls import connector_at, open_catalogued
from seaway.jobs.patterns import TableIndex
from seaway.model.base import Problem
from seaway.model.messages import CatalogRefresh
from seaway.settings import Settings
from seaway_catalog.lookups import Answered, Ask, Fetched, Request

_log = logging.getLogger(__name__)

Post = Callable[[str, Answered | Fetched], None]


class Answers:
    def __init__(self, settings: Settings, cache: CatalogCache) -> None:
        self._settings, self._cache = settings, cache
        self._open: set[Request] = set()  # The coordinator repeats a lookup that takes long.
        self._recorded: WeakValueDictionary[int, TableIndex] = WeakValueDictionary()

    def perform(self, ask: Ask, post: Post) -> None:
        if ask.request in self._open:
            return
        try:
            source = open_catalogued(ask.request.source, self._settings)
        except Exception as error:
            post(ask.endpoint, Answered(ask.request, problem=_problem(error)))
            return
        self._open.add(ask.request)
        found = self._cache.tables(source, anew=isinstance(ask.request, CatalogRefresh))
        found.add_done_callback(lambda _: self._answer(ask, source, found, post))

    def prewarm(self) -> None:
        for number, url in enumerate(self._settings.catalog_prewarm, 1):
            self._prewarm(number, url)

    def _answer(self, ask: Ask, source: CataloguedSource, found: Future[TableIndex], post: Post) -> None:
        self._open.discard(ask.request)
        if failure := found.exception():
            post(ask.endpoint, Answered(ask.request, problem=_problem(failure)))
            return
        tables = found.result()
        if id(tables) not in self._recorded:
            self._recorded[id(tables)] = tables
            post(ask.endpoint, Fetched(tables))
        try:
            answer = Answered(ask.request, tables if isinstance(ask.request, CatalogRefresh) else source.select(tables))
        except Exception as error:
            answer = Answered(ask.request, problem=_problem(error))
        post(ask.endpoint, answer)

    def _prewarm(self, number: int, url: str) -> None:
        def warn(error: BaseException | None) -> None:
            if error:
                _log.warning("URL %d of catalog_prewarm was not read. %s", number, _problem(error))

        try:
            source = open_catalogued(connector_at(url, "", self._settings), self._settings)
            self._cache.tables(source).add_done_callback(lambda found: warn(found.exception()))
        except SeawayError as error:
            warn(error)


def _problem(error: BaseException) -> Problem:
    if isinstance(error, SeawayError):
        # Before a start, even a host that is merely down is more likely a mistake than an outage.
        return Problem(cause=error.cause, fix=error.fix, bad_input=True)
    _log.error("A lookup failed.", exc_info=error)
    return Problem(cause=f"The lookup failed ({type(error).__name__}).", fix="See the catalog's log.")
