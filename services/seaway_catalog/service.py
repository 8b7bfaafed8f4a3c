import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from seaway.bus.admin import Admin
from seaway.control.host import serve
from seaway.errors import SeawayError
from seaway.model.base import Problem
from seaway.settings import Settings
from seaway_catalog.lookups import Catalog, Fetch, Fetched, open_catalogued

_FETCHES_AT_ONCE = 16
_log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    Admin(settings).join_cluster()
    pool = ThreadPoolExecutor(_FETCHES_AT_ONCE)

    def perform(fetch: Fetch, post: Callable[[str, Fetched], None]) -> None:
        pool.submit(lambda: post(fetch.endpoint, _fetch(fetch, settings)))

    serve("catalog", settings, [Catalog(settings)], perform)


def _fetch(fetch: Fetch, settings: Settings) -> Fetched:
    try:
        return Fetched(open_catalogued(fetch.source, settings).discover())
    except SeawayError as error:
        return Fetched([], Problem(cause=error.cause, fix=error.fix, bad_input=True))
    except Exception as error:
        _log.exception("Looking up %s failed.", fetch.endpoint)
        return Fetched([], Problem(cause=f"The lookup failed ({type(error).__name__}).", fix="See the catalog's log."))
