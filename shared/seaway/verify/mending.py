"""Turns differences into changes for the target."""

import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from seaway.changes.arrays import Indices, ranks, take
from seaway.changes.batch import ChangeBatch, Op
from seaway.errors import BadValue
from seaway.verify.entries import Entries, Tally
from seaway.verify.hashing import Hashes
from seaway.verify.lookup import PAGE_KEYS, entries_of, rows_of
from seaway.verify.pair import Pair
from seaway.verify.rechecking import Verdict


@dataclass(frozen=True)
class Mender:
    """Writes to one target table."""

    held: Callable[[], AbstractAsyncContextManager[object]]  # Inside, nothing else does.
    write: Callable[[ChangeBatch, Sequence[int]], Awaitable[None]]  # With the dead letters to remove.


def changes_of(columns: dict[str, Any], deletes: int) -> ChangeBatch:
    """Deletes the first so many rows, and inserts the others, which may meet their keys."""
    rows = np.arange(len(next(iter(columns.values()))))
    before, after = (
        {n: take(v, rows, valid) for n, v in columns.items()} for valid in (rows < deletes, rows >= deletes)
    )
    ops, zeros = np.where(rows < deletes, Op.DELETE, Op.INSERT).astype(np.uint8), np.zeros_like(rows)
    return ChangeBatch(ops, zeros, rows, zeros, zeros + time.time_ns() // 1000, before, after, {})


async def repair(pair: Pair, verdict: Verdict, mender: Mender, may_delete: bool) -> BadValue | None:
    """Returns why the first row that the target refused was refused. The others are written all the same."""
    step = PAGE_KEYS if pair.is_indexed else 10 * PAGE_KEYS
    refusals: list[BadValue] = []
    # Deletes go first: a row may hold the key, in another letter case, or a unique value that another one needs.
    for op in (Op.DELETE, Op.INSERT) if may_delete else (Op.INSERT,):
        for start in range(0, len(verdict.identities), step):
            async with mender.held():
                for changes in await to_thread(_changes, pair, verdict, verdict.identities[start : start + step], op):
                    refusals += (await _write_what_fits(mender, changes))[: not refusals]
    return refusals[0] if refusals else None


def _changes(pair: Pair, verdict: Verdict, identities: Hashes, op: Op) -> list[ChangeBatch]:
    """Only for rows that the source still has as they were judged. The log brings the others."""
    mine, theirs = Tally.of(verdict.source, identities), Tally.of(verdict.target, identities)
    gain = mine.counts - theirs.counts
    if not pair.rules.keyed:
        copies = np.maximum(gain if op is Op.INSERT else -gain, 0)
    else:
        copies = np.minimum(mine.counts, 1) if op is Op.INSERT else (gain < 0).astype(np.int64)
    wanted = verdict.rows.among(identities[copies > 0])
    found = list(rows_of(pair, pair.source_rows if op is Op.INSERT else pair.target_rows, wanted))
    now = (
        Entries.joined(seen.entries for seen in found)
        if op is Op.INSERT
        else entries_of(pair, pair.source_rows, wanted)
    )
    copies *= Tally.of(now, identities).equals(mine)
    batches = []
    for seen in found:
        if len(rows := _first_copies(np.searchsorted(identities, seen.entries.identities), copies)):
            values = seen.rows(rows).values
            if op is Op.DELETE:
                values = {name: pair.spellings[name].as_given(column) for name, column in values.items()}
            batches.append(changes_of(values, deletes=len(rows) * (op is Op.DELETE)))
    return batches


def _first_copies(places: Indices, copies: Indices) -> Indices:
    """As many rows of each place as are still wanted, which are then wanted no more."""
    rows = np.flatnonzero(ranks(places) < copies[places])
    np.subtract.at(copies, places[rows], 1)
    return rows


async def _write_what_fits(mender: Mender, changes: ChangeBatch) -> list[BadValue]:
    try:
        await mender.write(changes, ())
    except BadValue as refusal:
        if len(changes) == 1:
            return [refusal]
        halves = np.array_split(np.arange(len(changes)), 2)
        return [refusal for half in halves for refusal in await _write_what_fits(mender, changes.rows(half))]
    return []
