"""The vectorised CSV scan against a model that takes one byte at a time, and against Arrow's parser."""

import random

import pyarrow as pa
import pyarrow.csv
import pytest

from seaway.formats import partitions
from seaway.formats.formulas import guarded, unguarded
from seaway.formats.readers import csv_scan
from seaway.formats.readers.csv_scan import Dialect, Scan

DIALECT = Dialect(",", '"')


def model(data):
    """Where records end, and how many fields each has."""
    ends, counts, fields, state = [], [], 1, "start"
    for place, character in enumerate(data.decode()):
        if state == "quoted":
            state = "closing" if character == '"' else "quoted"
        elif character == '"' and state in ("start", "closing"):
            state = "quoted"
        elif character == "\n" or (character == "\r" and data[place + 1 : place + 2] != b"\n"):
            ends, counts, fields, state = [*ends, place + 1], [*counts, fields], 1, "start"
        else:
            fields, state = fields + (character == ","), "start" if character == "," else "plain"
    return ends, counts


def noise(seed, pieces, most):
    rng = random.Random(seed)
    return ["".join(rng.choices(pieces, k=rng.randrange(most))) for _ in range(400)]


@pytest.mark.parametrize("seed", range(3))
def test_records_and_cuts_fall_where_the_model_puts_them(seed, monkeypatch):
    monkeypatch.setattr(csv_scan, "_TAIL_BYTES", 12)
    for text in noise(seed, ['"', '"', ",", "\n", "\r\n", "a"], 60):
        ends, counts = model(data := text.encode())
        scan = Scan(data, DIALECT)
        assert (scan.ends.tolist(), scan.field_counts().tolist()[: len(counts)]) == (ends, counts)
        assert DIALECT.cut(data) == max(ends, default=0)


@pytest.mark.parametrize("seed", range(3))
def test_arrow_finds_as_many_records_as_the_scan(seed):
    for text in noise(seed, ['"', "\n", "\r", "\r\n", "a", "a"], 20):
        scan = Scan(data := f"a{text}".encode(), DIALECT)
        if not len(scan.broken_quotes):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=["a"], use_threads=False),
                pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            )
            assert table.num_rows == len(scan.bounds) - 1


def test_the_guard_against_formulas_is_undone_exactly():
    texts = [*noise(1, "'=+-@\t1.ea", 5), None]
    assert unguarded(guarded(pa.array(texts))).to_pylist() == texts


def test_any_partition_value_is_one_visible_folder_that_gives_it_back():
    for value in [*noise(1, ["/", ".", "_", "%", "2F", "=", "\0", "é", partitions.NULL], 5), None]:
        folder = partitions.folder_for("${k0}=${v0}", ["_k/"], [value])
        assert "/" not in folder and folder[0] not in "._"
        assert partitions.values_in(f"/{folder}/file") == {"_k/": value}
