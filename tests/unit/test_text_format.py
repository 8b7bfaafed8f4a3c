"""COPY text and array literals, against the rules in PostgreSQL's manual applied one value at a time."""

import random
import re

import pyarrow as pa

from seaway.connectors.postgres.text_format import array_literal, copy_text
from tests.unit.samples import awkward_value

LETTERS = {"\\": "\\", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v"}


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


def test_written_rows_read_back_the_same_on_a_server():
    for seed in range(150):
        rows = random_rows(random.Random(seed))
        data = copy_text([sliced(column) for column in zip(*rows, strict=True)])
        assert server_reads(data) == rows, seed


def test_null_the_empty_text_and_the_spelling_of_null_stay_apart():
    values = [None, "", "\\N", "NULL"]
    assert copy_text([sliced(values)]) == b"\\N\n\n\\\\N\nNULL\n"
    assert array_literal(sliced(values)) == b"""'{NULL,"","\\\\N","NULL"}'"""


def test_an_array_literal_holds_exactly_its_values():
    for seed in range(200):
        rng = random.Random(seed)
        values = [awkward_value(rng) for _ in range(rng.choice([0, 1, 2, 20]))]
        assert server_reads_array(array_literal(sliced(values)).decode()) == values, seed
