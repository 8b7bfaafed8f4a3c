"""The first look: compares a range by its checksums or hashes, and names the rows that may differ."""

import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from seaway.verify.buckets import BUCKETS, HELD_ROWS, Buckets
from seaway.verify.entries import Entries, Rules, distinct
from seaway.verify.hashing import Hashes
from seaway.verify.pair import Pair
from seaway.verify.protocols import Range

RANGE_BYTES = 48 << 20
MAX_SUSPECTS = 200_000
_MAX_RANGES = 20_000


@dataclass(frozen=True)
class Part:
    range: Range | None
    size_bytes: int
    after: int = -1  # Only higher identities are of interest: an earlier scan has named the lower ones.


@dataclass(frozen=True)
class Scan:
    rows: int  # On the source.
    suspects: Entries  # From both sides.
    goes_on_after: int | None = None  # There were too many to name at once.


def parts(pair: Pair, range_bytes: int = RANGE_BYTES) -> list[Part]:
    size = pair.side.size_bytes()
    count = min(math.ceil(size / range_bytes), _MAX_RANGES)
    if count < 2 or not (name := pair.range_column):
        return [Part(None, size)]
    cuts = pair.side.cuts(pair.comparable.names[name], count)
    bounds = zip([None, *cuts], [*cuts, None], strict=True)
    return [Part(Range(name, start, below), size // (len(cuts) + 1)) for start, below in bounds]


def scan(pair: Pair, part: Part, max_suspects: int = MAX_SUSPECTS, held_rows: int = HELD_ROWS) -> Scan:
    """Both sides are read at the same time, so that few rows change in between."""
    with tempfile.TemporaryFile() as one, tempfile.TemporaryFile() as other, ThreadPoolExecutor(1) as thread:
        if pair.servers_can_checksum and part.after < 0:
            theirs = thread.submit(pair.target_checksum, part.range)
            if (mine := pair.source_checksum(part.range)) == theirs.result():
                return Scan(mine[0], Entries.joined([]))
        source, target = Buckets(one, held_rows), Buckets(other, held_rows)
        filled = thread.submit(target.fill, (seen.entries for seen in pair.target_rows(part.range)))
        source.fill(seen.entries for seen in pair.source_rows(part.range))
        filled.result()
        rows, found, room = source.count if part.after < 0 else 0, [], max_suspects
        for both in _in_step(source, target):
            identities = _differing(pair.rules, *both)
            if part.after >= 0:
                identities = identities[identities > np.uint64(part.after)]
            found += [entries.among(identities[:room]) for entries in both]
            if len(identities) >= room:
                return Scan(rows, Entries.joined(found), int(identities[room - 1]))
            room -= len(identities)
        return Scan(rows, Entries.joined(found))


def _in_step(source: Buckets, target: Buckets) -> Iterator[tuple[Entries, Entries]]:
    if not source.is_on_disk and not target.is_on_disk:
        yield source.held(), target.held()
        return
    source.spill()
    target.spill()
    for number in range(BUCKETS):
        yield source.bucket(number), target.bucket(number)


def _differing(rules: Rules, source: Entries, target: Entries) -> Hashes:
    if np.array_equal(np.sort(source.hashes), np.sort(target.hashes)):
        return np.empty(0, np.uint64)
    identities = distinct(np.concatenate([source.identities, target.identities]))
    return identities[rules.differs(identities, source, target)]
