"""Picks the route by the URL."""

import contextlib
import re
from typing import Any

from seaway.errors import BadInput
from seaway.jobs.sealing import is_driver_url
from seaway.secrets import resolve
from seaway.settings import Settings
from seaway.urls import MYSQL_SCHEMES, parse_url, scheme_of


class JdbcSourceChoice:
    @staticmethod
    def choose(options: dict[str, Any], settings: Settings) -> type:
        url = _url(options, settings)
        if _is_plain_mysql(url) and not (is_driver_url(url) and _has_cursor(options)):
            from seaway.connectors.mysql.source import MySqlSource

            return MySqlSource
        if is_driver_url(url):
            from seaway.connectors.jdbc.source import DriverSource

            return DriverSource
        from seaway.connectors.postgres.source import PostgresSource

        return PostgresSource


class JdbcSinkChoice:
    @staticmethod
    def choose(options: dict[str, Any], settings: Settings) -> type:
        url = _url(options, settings)
        if _is_plain_mysql(url):
            from seaway.connectors.mysql.sink import MySqlSink

            return MySqlSink
        if is_driver_url(url):
            from seaway.connectors.jdbc.sink import DriverSink

            return DriverSink
        from seaway.connectors.postgres.sink import PostgresSink

        return PostgresSink


def _url(options: dict[str, Any], settings: Settings) -> str:
    url = str(options.get("url") or options.get("base-url") or "")
    with contextlib.suppress(BadInput):  # Said again, by the class that is chosen.
        url = resolve(url, settings)
    return url


def _is_plain_mysql(url: str) -> bool:
    """A URL with several hosts, or in another form of a driver's own, is left to that driver."""
    if scheme_of(url) not in MYSQL_SCHEMES:
        return False
    try:
        return not is_driver_url(url) or not re.search("[,(=]", parse_url(url).host)
    except BadInput:
        return False


def _has_cursor(options: dict[str, Any]) -> bool:
    listed = options.get("table_list")
    entries = [options, *(listed if isinstance(listed, list) else ())]
    return any(isinstance(entry, dict) and entry.get("cursor_column") for entry in entries)
