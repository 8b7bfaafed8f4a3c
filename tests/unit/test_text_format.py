"""COPY text and array literals, against the rules in PostgreSQL's manual applied one value at a time."""

import io
import random
import re

import pyarrow as pa
import pytest

from seaway.connectors.postgres import text_format
from seaway.connectors.postgres.text_format import array_literal, copy_text, read_copy_text
from tests.unit.samples import awkward_value

LETTERS = {"\\": "\\", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v"}


def server_writes(rows):
    def field(value):
        return "\\N" if value is None else "".join("\\" + LETTERS[c] if c in LETTERS else c for c in value)

    return "".join("\t".join(map(field, row)) + "\n" for row in rows).encode()


def server_reads(data):
    characters = {letter: character for character, letter in LETTERS.items()}

    def value(field):
        return None if field == "\\N" else re.sub(r"\\(.)", lambda match: characters[match[1]], field)

    *lines, rest = data.decode().split("\n")
    assert rest == "" and b"\r" not in data
    return [tuple(map(value, line.split("\t"))) for line in lines]


def server_reads_array(literal):
    assert re.fullmatch(r"'\{(?:[^']|'')*\}'", literal)
    body, element = literal[2:-2].replace("''", "'"), r'NULL|"(?:[^"\\]|\\.)*"'
    elements = re.findall(element, body, re.DOTALL)
    assert ",".join(elements) == body
    return [None if e == "NULL" else re.sub(r"\\(.)", r"\1", e[1:-1], flags=re.DOTALL) for e in elements]


def random_rows(rng):
    width = rng.randint(1, 4)
    return [tuple(awkward_value(rng) for _ in range(width)) for _ in range(rng.choice([1, 2, 25]))]


def sliced(values):
    """Arrays often are windows on a larger buffer."""
    return pa.array(["before\\", *values, "after\t"], pa.string())[1:-1]


def read(data, width):
    batches = read_copy_text(io.BytesIO(data), [f"c{n}" for n in range(width)])
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def test_written_rows_read_back_the_same_on_a_server_and_here():
    for seed in range(150):
        rows = random_rows(random.Random(seed))
        data = copy_text([sliced(column) for column in zip(*rows, strict=True)])
        assert server_reads(data) == rows, seed
        assert read(data, len(rows[0])) == rows, seed


@pytest.mark.parametrize("block_bytes", [1, 7, 100, 1 << 20])
def test_a_servers_rows_are_read_wherever_the_blocks_end(block_bytes, monkeypatch):
    monkeypatch.setattr(text_format, "_READ_BYTES", block_bytes)
    for seed in range(25):
        rows = random_rows(random.Random(seed))
        assert read(server_writes(rows), len(rows[0])) == rows, seed


def test_null_the_empty_text_and_the_spelling_of_null_stay_apart():
    values = [None, "", "\\N", "NULL"]
    assert copy_text([sliced(values)]) == b"\\N\n\n\\\\N\nNULL\n"
    assert array_literal(sliced(values)) == b"""'{NULL,"","\\\\N","NULL"}'"""


def test_a_stream_that_is_cut_short_gives_no_half_row():
    assert read(b"1\tone\n2\ttw", 2) == [("1", "one")]
    assert read(b"", 2) == []


def test_an_array_literal_holds_exactly_its_values():
    for seed in range(200):
        rng = random.Random(seed)
        values = [awkward_value(rng) for _ in range(rng.choice([0, 1, 2, 20]))]
        assert server_reads_array(array_literal(sliced(values)).decode()) == values, seed
