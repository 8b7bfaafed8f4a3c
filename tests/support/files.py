"""Jobs with a LocalFile source or sink, run in this process."""

import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq

from seaway.connectors.protocols import Selection
from seaway.connectors.registry import open_source
from seaway.jobs.definition import read_job
from tests.support.in_process import run_job

EVERY_TYPE = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "big": [2**63 - 1, -5, None],
        "ok": [True, False, None],
        "ratio": [0.1 + 0.2, -1e300, None],
        "price": pa.array(
            [decimal.Decimal("12345678901234567890.10"), decimal.Decimal("-0.5"), None], pa.decimal128(30, 2)
        ),
        "text": ['é, "q" <&> =1', "-x", None],
        "raw": [b"\x00\xff", b"plain", None],
        "day": [datetime.date(2030, 1, 2), datetime.date(1, 1, 1), None],
        "clock": [datetime.time(1, 2, 3), datetime.time(23, 59, 59, 123456), None],
        "at": [datetime.datetime(2030, 1, 2), datetime.datetime(1969, 1, 2, 3, 4, 5, 678901), None],
        "instant": pa.array([0, 1_900_000_000_000_001, None], pa.timestamp("us", "UTC")),
        "tags": [[1, None, 3], [4], None],
        "attrs": pa.array([[("a", "x"), ("b", "y")], [("c", "z")], None], pa.map_(pa.string(), pa.string())),
        "inner": [{"n": 1, "words": ["a", "b"]}, {"n": None, "words": ["c"]}, None],
    }
)

# ORC takes no fraction of a second before 1970.
EVERY_ORC_TYPE = EVERY_TYPE.set_column(
    EVERY_TYPE.column_names.index("at"),
    "at",
    [[datetime.datetime(2030, 1, 2, 3, 4, 5, 678901), datetime.datetime(1969, 1, 2, 3, 4, 5), None]],
)


def every_type(file_format):
    return EVERY_ORC_TYPE if file_format == "orc" else EVERY_TYPE


def block(path, file_format, fields=None, **options):
    schema = {"schema": {"fields": fields}} if fields else {}
    return {"plugin_name": "LocalFile", "path": str(path), "file_format_type": file_format} | schema | options


def source_of(source, settings):
    job = {"source": [source], "sink": [{"plugin_name": "LocalFile", "path": "/unused"}]}
    return open_source(read_job(job).graph.sources[0], settings)


class Read:
    """All that a source gives for its one table."""

    def __init__(self, settings, source, columns=None):
        opened = source_of(source, settings)
        [self.table] = opened.tables()
        opened.check([self.table], None)
        self.types = {column.name: column.type for column in self.table.columns}
        self.splits, self.rows, self.notes = opened.snapshot().splits(self.table, whole=False), [], []
        for split in self.splits:
            rows = opened.read_split(self.table, split, "", "", Selection(tuple(columns or self.types)))
            for batch in rows.batches():
                batch.validate(full=True)
                self.rows += zip(*(values.to_pylist() for values in batch.columns), strict=True)
            self.notes += getattr(rows, "notes", [])

    def noted(self, text):
        return any(text in note for note in self.notes)


def write(settings, table, sink, name="job"):
    """Copies an Arrow table to a sink."""
    settings.home.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, settings.home / "given.parquet")
    return run_job({"source": [block(settings.home / "given.parquet", "parquet")], "sink": [sink]}, settings, name)


def tuples(table):
    return list(zip(*(values.to_pylist() for values in table.columns), strict=True))


def visible(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(str(path) for path in found if not any(part[0] in "._" for part in path.parts))
