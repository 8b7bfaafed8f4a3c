"""Rows boiled down to what comparing them takes, and the comparison itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Mask, Text, take
from seaway.verify.hashing import Hashes


@dataclass(frozen=True)
class Entries:
    identities: Hashes  # Of each row's key, or of the whole row if it has none.
    hashes: Hashes
    probes: dict[str, Text]  # Values by which the rows can be found again.

    def __len__(self) -> int:
        return len(self.identities)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        parts = [part for part in parts if len(part)]
        if not parts:
            return cls(np.empty(0, np.uint64), np.empty(0, np.uint64), {})
        return cls(
            np.concatenate([part.identities for part in parts]),
            np.concatenate([part.hashes for part in parts]),
            {name: pa.concat_arrays([part.probes[name] for part in parts]) for name in parts[0].probes},
        )

    def rows(self, rows: Indices) -> Self:
        probes = {name: take(values, rows) for name, values in self.probes.items()}
        return type(self)(self.identities[rows], self.hashes[rows], probes)

    def among(self, identities: Hashes) -> Self:
        return self.rows(np.flatnonzero(is_among(self.identities, identities)))


@dataclass(frozen=True)
class Tally:
    """One side's rows under each of some identities."""

    counts: Indices
    sums: Hashes

    @classmethod
    def of(cls, entries: Entries, identities: Hashes) -> Self:
        chosen = is_among(entries.identities, identities)
        places, sums = np.searchsorted(identities, entries.identities[chosen]), np.zeros(len(identities), np.uint64)
        np.add.at(sums, places, entries.hashes[chosen])
        return cls(np.bincount(places, minlength=len(identities)), sums)

    def equals(self, other: Self) -> Mask:
        same: Mask = (self.counts == other.counts) & (self.sums == other.sums)
        return same


@dataclass(frozen=True)
class Rules:
    """What makes a target right."""

    keyed: bool
    repeats_keys: bool  # The source may have a key twice, and then the target may hold either row.
    shared: bool  # The target may hold other rows too.

    def differs(self, identities: Hashes, source: Entries, target: Entries) -> Mask:
        """Identities are sorted and distinct, here and wherever they stand alone."""
        mine, theirs = Tally.of(source, identities), Tally.of(target, identities)
        right = mine.equals(theirs)
        if self.repeats_keys:
            right |= (theirs.counts == 1) & is_among(theirs.sums, np.sort(source.hashes))
        if self.shared and self.keyed:
            right |= ~is_among(identities, np.sort(source.identities[~np.isin(source.hashes, target.hashes)]))
        elif self.shared:
            right |= mine.counts <= theirs.counts
        return ~right

    def count(self, identities: Hashes, source: Entries, target: Entries) -> tuple[int, int, int]:
        """Missing, surplus and different rows, under identities that differ."""
        mine, theirs = Tally.of(source, identities).counts, Tally.of(target, identities).counts
        if not self.keyed:
            return int(np.maximum(mine - theirs, 0).sum()), int(np.maximum(theirs - mine, 0).sum()), 0
        surplus = np.maximum(theirs - mine, 0) * (not self.shared)
        return int((theirs == 0).sum()), int(surplus.sum()), int(((theirs > 0) & (surplus == 0)).sum())


def is_among(hashes: Hashes, ascending: Hashes) -> Mask:
    if not len(ascending):
        return np.zeros(len(hashes), bool)
    found: Mask = ascending.take(np.searchsorted(ascending, hashes), mode="clip") == hashes
    return found


def distinct(hashes: Hashes) -> Hashes:
    """As `np.unique`, which is much slower on random numbers."""
    hashes = np.sort(hashes)
    return hashes[np.append(True, hashes[1:] != hashes[:-1])] if len(hashes) else hashes
