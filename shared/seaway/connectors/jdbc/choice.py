"""Picks the route by the URL."""

import contextlib
from typing import Any

from seaway.errors import BadInput
from seaway.jobs.sealing import is_driver_url
from seaway.secrets import resolve
from seaway.settings import Settings


class JdbcSourceChoice:
    @staticmethod
    def choose(options: dict[str, Any], settings: Settings) -> type:
        if _needs_driver(options, settings):
            from seaway.connectors.jdbc.source import DriverSource

            return DriverSource
        from seaway.connectors.postgres.source import PostgresSource

        return PostgresSource


class JdbcSinkChoice:
    @staticmethod
    def choose(options: dict[str, Any], settings: Settings) -> type:
        if _needs_driver(options, settings):
            from seaway.connectors.jdbc.sink import DriverSink

            return DriverSink
        from seaway.connectors.postgres.sink import PostgresSink

        return PostgresSink


def _needs_driver(options: dict[str, Any], settings: Settings) -> bool:
    url = str(options.get("url") or options.get("base-url") or "")
    with contextlib.suppress(BadInput):  # Said again, by the class that is chosen.
        url = resolve(url, settings)
    return is_driver_url(url)
