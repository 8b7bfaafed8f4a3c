from seaway.bus.admin import Admin
from seaway.bus.metrics import report_metrics
from seaway.connectors.catalog_cache import CatalogCache
from seaway.control.host import serve
from seaway.control.partition import state_gauges
from seaway.settings import Settings
from seaway_catalog.answers import Answers
from seaway_catalog.lookups import Catalog


def run(settings: Settings) -> None:
    Admin(settings).join_cluster()
    cache = CatalogCache(settings)
    answers = Answers(settings, cache)
    answers.prewarm()
    report_metrics(settings, "catalog", cache.gauges, state_gauges)
    serve("catalog", settings, [Catalog()], answers.perform)
