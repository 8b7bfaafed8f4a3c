"""The second look: tells a row that is wrong from one whose change is still on its way."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import numpy as np

from seaway.verify.entries import Entries, Tally, distinct
from seaway.verify.hashing import Hashes
from seaway.verify.lookup import entries_of
from seaway.verify.pair import Pair

# A row that flips between two values can look still in one round out of four.
_STILL_ROUNDS = 8
_STILL_ROUNDS_IF_IDLE = 2
_MOVES = 4


@dataclass(frozen=True)
class Following:
    """What a running stream does for a recheck."""

    reach_present: Callable[[], Awaitable[None]]
    horizon: Callable[[], str]


@dataclass(frozen=True)
class Verdict:
    identities: Hashes  # These differ, and held still.
    source: Entries  # Their rows.
    target: Entries
    undecided: Hashes

    @property
    def rows(self) -> Entries:
        return Entries.joined([self.source, self.target])


async def recheck(pair: Pair, suspects: Entries, following: Following | None) -> Verdict:
    """Each round catches up, then reads the target and the source. A row is right once the target has a state of it."""
    identities, undecided = distinct(suspects.identities), []
    still, moves = np.zeros((2, len(identities)), np.int64)
    horizon = await to_thread(following.horizon) if following else None
    source = await to_thread(entries_of, pair, pair.source_rows, suspects)
    target: Entries | None = None
    while True:
        if following:
            await following.reach_present()
        source_before, target_before = source, target
        target = await to_thread(entries_of, pair, pair.target_rows, suspects)
        source = await to_thread(entries_of, pair, pair.source_rows, suspects)
        differs = pair.rules.differs(identities, source_before, target) & pair.rules.differs(identities, source, target)
        held = Tally.of(source, identities).equals(Tally.of(source_before, identities))
        if target_before is not None:
            held &= Tally.of(target, identities).equals(Tally.of(target_before, identities))
        still, moves = (still + 1) * held, moves + ~held
        undecided.append(identities[differs & (moves >= _MOVES)])
        left = differs & (moves < _MOVES)
        identities, still, moves = identities[left], still[left], moves[left]
        suspects = suspects.among(identities)
        if not len(identities) or still.min() >= await _rounds_needed(following, horizon):
            return Verdict(identities, source.among(identities), target.among(identities), np.concatenate(undecided))


async def _rounds_needed(following: Following | None, first_horizon: str | None) -> int:
    if following is None:
        return 1
    return _STILL_ROUNDS_IF_IDLE if await to_thread(following.horizon) == first_horizon else _STILL_ROUNDS
