"""Rows events as they lie in a test server's binlog file, and their decoding."""

import itertools
import struct

import numpy as np

from seaway.connectors.mysql import catalog
from seaway.connectors.mysql.binlog.events import ROWS
from seaway.connectors.mysql.binlog.log_bytes import PADDING
from seaway.connectors.mysql.binlog.row_images import decode_rows
from tests.support.binlog import source_server

TABLE_MAP, HEADER_BYTES, CHECKSUM_BYTES = 19, 19, 4


def described(database, name, **changes):
    with source_server(database.url).borrow() as connection:
        return catalog.described(connection, database.name, name).but(**changes)


def log_end(database):
    command = "SHOW BINARY LOG STATUS" if database.server.flavour == "mysql" else "SHOW MASTER STATUS"
    return database.rows(command)[0][:2]


def logged(database, *statements):
    """Runs them in one session, and returns the bytes that this adds to the log."""
    file, start = log_end(database)
    database.run(*statements)
    last_file, end = log_end(database)
    assert last_file == file
    with (database.server.folder / "data" / file).open("rb") as log:
        log.seek(start)
        return log.read(end - start)


def events_in(log):
    """The type and the bounds of each."""
    at = 0
    while at < len(log):
        kind, size = struct.unpack_from("<BxxxxI", log, at + 4)
        yield kind, at, at + size
        at += size


def events_of(log, name):
    """What `decode_rows` takes before the table."""
    found, table_map, table_id = [], None, None
    for kind, start, end in events_in(log):
        start, end = start + HEADER_BYTES, end - CHECKSUM_BYTES
        if kind == TABLE_MAP and log[start + 11 + log[start + 8] : end].startswith(name.encode() + b"\0"):
            table_map, table_id = log[start:end], log[start : start + 6]
        elif kind in ROWS and log[start : start + 6] == table_id:
            found.append((start, end, kind))
    starts, ends, kinds = np.array(found).T
    return log + PADDING, starts, ends, kinds.astype(np.uint8), table_map


def decoded(log, table):
    return decode_rows(*events_of(log, table.name), table)


def as_dicts(columns):
    values = zip(*(column.to_pylist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def replayed(rows, key="id"):
    """The rows of a table that was empty, by key. Old rows must be what the changes before them left."""
    table, olds = {}, as_dicts(rows.before)
    for number, op, old, new in zip(itertools.count(), rows.ops, olds, as_dicts(rows.after)):
        kept = table.pop(old[key]) if op else {}
        assert not op or not rows.whole_old_rows or old == {name: kept[name] for name in old}
        if op < 2:
            new |= {name: kept[name] for name, mask in rows.unchanged.items() if mask[number]}
            table[new[key]] = new
    return table
