"""Drives the MySQL sources in this process."""

import json

from seaway.connectors.protocols import Selection
from seaway.connectors.registry import open_source
from seaway.model.plans import Connector
from seaway.rows.text_form import as_text


def opened(settings, url, plugin="MySQL-CDC", **options):
    """An underscore in the name of an option of MySQL-CDC stands for a hyphen."""
    given = options if plugin == "Jdbc" else {name.replace("_", "-"): value for name, value in options.items()}
    return open_source(Connector(plugin=plugin, options=json.dumps({"url": url} | given)), settings)


def table_named(source, name):
    return next(table for table in source.tables() if table.name == name)


def reader(source, table, split):
    return source.read_split(table, split, "", "", Selection(tuple(column.name for column in table.carried)))


def text_rows(rows):
    return [
        row
        for batch in rows.batches()
        for row in zip(*(as_text(values).to_pylist() for values in batch.columns), strict=True)
    ]


def split_rows(source, table):
    """For each split, its rows in their text form."""
    return [text_rows(reader(source, table, split)) for split in source.snapshot().splits(table, False)]


def all_rows(source, table):
    return [row for rows in split_rows(source, table) for row in rows]
