"""The source through which a database's catalog is read when no job names it."""

import json

from seaway.connectors.protocols import CataloguedSource
from seaway.connectors.registry import open_source
from seaway.errors import BadInput
from seaway.jobs.sealing import seal_job
from seaway.model.plans import Connector
from seaway.settings import Settings


def connector_at(url: str, password: str, settings: Settings) -> Connector:
    """Sealed as a job's would be, so that both have the same credentials."""
    if not url.strip():
        raise BadInput("The database's URL is missing.", "Give one such as postgresql://user@host/database.")
    return Connector(plugin="Jdbc", options=json.dumps(seal_job({"url": url.strip(), "password": password}, settings)))


def open_catalogued(connector: Connector, settings: Settings) -> CataloguedSource:
    source = open_source(connector, settings)
    if not isinstance(source, CataloguedSource):
        raise BadInput("The catalog holds no tables of such a database.", "Give a postgresql:// or mysql:// URL.")
    return source
