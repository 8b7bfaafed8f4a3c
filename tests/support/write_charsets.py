"""Writes the decoder's amendments to Python's codecs, from what a MySQL server makes of each character."""

import json

import numpy as np

from seaway.connectors.mysql.binlog import charsets
from seaway.settings import Settings
from tests.support.checkout import CHECKOUT
from tests.support.mysql import MySqlDatabase, ThrowawayMySql

AMENDMENTS = CHECKOUT / "shared" / "seaway" / "connectors" / "mysql" / "binlog" / "charsets.json"


def conversions(database, charset):
    """For each character that a column accepts: its place in the decoder's table, its bytes and its text."""
    candidates = charsets.characters(charset)
    listed = json.dumps([[place, character.hex()] for place, character in candidates.items()])
    query = f"""SET sql_mode = '';
        CREATE TEMPORARY TABLE glyphs(place INT, given VARBINARY(4), kept VARCHAR(1) CHARSET {charset});
        INSERT INTO glyphs SELECT place, UNHEX(digits), UNHEX(digits)
            FROM JSON_TABLE(%s, '$[*]' COLUMNS(place INT PATH '$[0]', digits CHAR(8) PATH '$[1]')) listed;
        SELECT place, given, CONVERT(kept USING utf8mb4) FROM glyphs WHERE HEX(kept) = HEX(given) ORDER BY place"""
    return database.rows(query, listed)


def amendments(database, charset):
    """Runs of a place, a code point and a count. The code point rises with the place, unless it is `?`."""
    table, runs = charsets.python_table(charset), []
    places, points = np.array([(place, ord(text[0])) for place, _, text in conversions(database, charset)]).T
    differs = table[places] != points
    for place, point in zip(places[differs].tolist(), points[differs].tolist(), strict=True):
        first, start, count = runs[-1] if runs else (-1, 0, 0)
        if (place, point) == (first + count, start if start == ord("?") else start + count):
            runs[-1][2] += 1
        else:
            runs.append([place, point, 1])
    return runs


if __name__ == "__main__":
    with ThrowawayMySql(Settings.load()) as server:
        scratch = MySqlDatabase(server)
        found = {name: amendments(scratch, name) for name in sorted(charsets.SINGLE_BYTE | charsets.MULTI_BYTE)}
    lines = (f'"{name}":{json.dumps(runs, separators=(",", ":"))}' for name, runs in found.items() if runs)
    AMENDMENTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
