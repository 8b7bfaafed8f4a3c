"""Rebuilds a table from its change files, as a reader of the lake would, reading each file once."""

from collections import Counter

import pyarrow.parquet as pq

from tests.support.lake import files


class LakeReplica:
    def __init__(self, lake, table, key):
        self._folder, self._key = lake / "public" / table, key
        self._read, self._changes = set(), []

    @property
    def generations(self):
        return {change["_generation"] for change in self._changes}

    def rows(self):
        """Each a tuple of (column, value), with how often it is there. A change that does not fit counts as -1."""
        self._read_new_files()
        rows, by_key = Counter(), {}
        for change in sorted(self._changes, key=lambda change: (change["_generation"], change["_position"])):
            if change["_operation"] == "truncate":
                rows, by_key = Counter(), {}
                continue
            if before := change["_before"]:
                rows[by_key.pop(before[self._key], ()) if self._key else tuple(before.items())] -= 1
            if change["_operation"] != "delete":
                row = tuple((name, value) for name, value in change.items() if not name.startswith("_"))
                rows[row] += 1
                by_key[change.get(self._key)] = row
        return Counter({row: count for row, count in rows.items() if count})

    def _read_new_files(self):
        present = set(files(self._folder))
        assert present >= self._read, f"Published files have gone: {self._read - present}"
        for file in sorted(present - self._read):
            self._changes += pq.ParquetFile(file).read().to_pylist()
        self._read = present
