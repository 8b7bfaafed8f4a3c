"""Picks the route by the URL."""

from typing import Any

from seaway.settings import Settings


class JdbcSourceChoice:
    @staticmethod
    def choose(options: dict[str, Any], settings: Settings) -> type:
        from seaway.connectors.postgres.source import PostgresSource

        return PostgresSource


class JdbcSinkChoice:
    @staticmethod
    def choose(options: dict[str, Any], settings: Settings) -> type:
        from seaway.connectors.postgres.sink import PostgresSink

        return PostgresSink
