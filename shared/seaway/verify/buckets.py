"""Holds any number of entries in bounded memory, by sorting them into buckets on disk."""

import pickle
from collections.abc import Iterable
from typing import IO

import numpy as np

from seaway.verify.entries import Entries

HELD_ROWS = 1_000_000
_BITS = 10
BUCKETS = 1 << _BITS


class Buckets:
    """A bucket holds the identities that start with its number."""

    def __init__(self, file: IO[bytes], held_rows: int = HELD_ROWS) -> None:
        self._file, self._held_rows = file, held_rows
        self._held: list[Entries] = []
        self._places: list[list[int]] = [[] for _ in range(BUCKETS)]
        self.count = 0

    @property
    def is_on_disk(self) -> bool:
        return any(self._places)

    def fill(self, parts: Iterable[Entries]) -> None:
        held = 0
        for part in parts:
            self._held.append(part)
            self.count, held = self.count + len(part), held + len(part)
            if held > self._held_rows:
                self.spill()
                held = 0

    def spill(self) -> None:
        entries, self._held = Entries.joined(self._held), []
        numbers = (entries.identities >> np.uint64(64 - _BITS)).astype(np.uint16)
        order = np.argsort(numbers, kind="stable")
        for number, rows in enumerate(np.split(order, np.cumsum(np.bincount(numbers, minlength=BUCKETS))[:-1])):
            if len(rows):
                self._places[number].append(self._file.tell())
                pickle.dump(entries.rows(rows), self._file)

    def held(self) -> Entries:
        return Entries.joined(self._held)

    def bucket(self, number: int) -> Entries:
        """After the last `spill`."""
        return Entries.joined(self._load(place) for place in self._places[number])

    def _load(self, place: int) -> Entries:
        self._file.seek(place)
        entries: Entries = pickle.load(self._file)
        return entries
