"""Advances the target's sequences, so that it can take over from the source."""

from collections.abc import Sequence

from seaway.verify.pair import Ends
from seaway.verify.protocols import Counter


def advance_counters(tables: Sequence[Ends]) -> list[str]:
    """Returns notes on what was set. May be repeated."""
    notes: list[str | None] = []
    used, schemas = set(), {}
    for ends in tables:
        sources, own = [(flow, side.counters()) for flow, side in ends.sources], ends.side.counters()
        for name, spelled in ends.comparable.names.items():
            theirs = [found[flow.slots[name]] for flow, found in sources if flow.slots[name] in found]
            used |= {counter.name for counter in theirs}
            if theirs or spelled in own:
                notes.append(ends.side.advance(spelled, _furthest(theirs), ends.comparable.created))
        for flow, side in ends.sources:
            schemas[flow.source, flow.origin.database, ends.side.table.database] = side, ends.side
    for source, target in schemas.values():
        for counter in source.free_counters():
            assert counter.name
            lacking = (
                f"The sequence {'.'.join(counter.name)} is not on the target. It would go on at {counter.upcoming}."
            )
            note = target.advance_free(counter)
            notes.append(None if counter.name in used else note or lacking)
    return list(dict.fromkeys(filter(None, notes)))


def _furthest(counters: list[Counter]) -> Counter | None:
    return max(counters, key=lambda counter: counter.upcoming * (1 if counter.step > 0 else -1), default=None)
