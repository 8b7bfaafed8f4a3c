"""Reads chosen rows again, from either side."""

from collections.abc import Callable, Iterator

import numpy as np

from seaway.verify.entries import Entries, distinct, is_among
from seaway.verify.hashing import Hashes
from seaway.verify.pair import Pair, Seen
from seaway.verify.protocols import Among, Scope

PAGE_KEYS = 2000


def rows_of(pair: Pair, read: Callable[[Scope], Iterator[Seen]], wanted: Entries) -> Iterator[Seen]:
    """All rows with these identities. A condition only saves work: it is the identity that picks them."""
    for identities, scope in _pages(pair, wanted):
        for seen in read(scope):
            if len(rows := np.flatnonzero(is_among(seen.entries.identities, identities))):
                yield seen.rows(rows)


def entries_of(pair: Pair, read: Callable[[Scope], Iterator[Seen]], wanted: Entries) -> Entries:
    return Entries.joined(seen.entries for seen in rows_of(pair, read, wanted))


def _pages(pair: Pair, wanted: Entries) -> Iterator[tuple[Hashes, Scope]]:
    identities = distinct(wanted.identities)
    if len(identities) > PAGE_KEYS and not pair.is_indexed:
        yield identities, None
        return
    wanted = wanted.rows(np.argsort(wanted.identities))
    for start in range(0, len(identities), PAGE_KEYS):
        page = identities[start : start + PAGE_KEYS]
        first, end = np.searchsorted(wanted.identities, page[0]), np.searchsorted(wanted.identities, page[-1], "right")
        probes = wanted.rows(np.arange(first, end)).probes
        values = set(zip(*(column.to_pylist() for column in probes.values()), strict=True))
        if not values or any(None in row for row in values):
            yield page, None
        else:  # One side may pad what the other does not.
            yield page, Among(tuple(probes), sorted(values | {tuple(v.rstrip(" ") for v in row) for row in values}))
