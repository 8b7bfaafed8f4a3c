"""Gives dead letters another try, with their rows as the source has them now."""

import json
from asyncio import to_thread
from collections.abc import Sequence

import pyarrow as pa

from seaway.changes.batch import ChangeBatch
from seaway.connectors.protocols import DeadLetter
from seaway.errors import BadValue
from seaway.planner.flows import Flow
from seaway.rows.text_form import as_text
from seaway.transforms.on_rows import batch_through
from seaway.verify.examples import shown_key
from seaway.verify.mending import Mender, changes_of
from seaway.verify.pair import Ends
from seaway.verify.protocols import Among, Side


async def replay(ends: Ends, letters: Sequence[DeadLetter], mender: Mender) -> list[str]:
    """Returns, for each letter that stays, its key and why."""
    sources, failures = {flow.origin.full_name: (flow, side) for flow, side in ends.sources}, []
    groups: dict[str, list[DeadLetter]] = {}
    for letter in letters:
        groups.setdefault(letter.origin, []).append(letter)
    for origin, group in groups.items():
        # A table that has been renamed since is still the only one.
        source = ends.sources[0] if len(ends.sources) == 1 else sources.get(origin)
        key = source[0].origin.key if source else ()
        findable = [letter for letter in group if key and None not in map(_key_of(letter).get, key)]
        lost = "its row cannot be found again, because the source's key or name has changed. Run `seaway resync`."
        failures += [f"{shown_key(_key_of(letter))}: {lost}" for letter in group if letter not in findable]
        if source and findable:
            failures += await _sift(*source, findable, mender)
    return failures


async def _sift(flow: Flow, side: Side, letters: list[DeadLetter], mender: Mender) -> list[str]:
    try:
        async with mender.held():
            await mender.write(await to_thread(_present, flow, side, letters), [letter.number for letter in letters])
    except BadValue as refusal:
        if len(letters) == 1:
            return [f"{shown_key(_key_of(letters[0]))}: {refusal.cause}"]
        half = len(letters) // 2
        return await _sift(flow, side, letters[:half], mender) + await _sift(flow, side, letters[half:], mender)
    return []


def _present(flow: Flow, side: Side, letters: list[DeadLetter]) -> ChangeBatch:
    key = flow.origin.key
    keys = sorted({tuple(str(values[name]) for name in key) for values in map(_key_of, letters)})
    found = [batch_through(flow, batch).columns for batch in side.read(flow.selection, Among(key, keys))]
    names, matched_by = [column.name for column in flow.table.carried], flow.table.key
    # As text, because a column may be typed in one batch and not in the next.
    rows = {n: pa.concat_arrays([pa.nulls(0, pa.string()), *(as_text(each[n]) for each in found)]) for n in names}
    # A delete or a change of key that was refused has left its old row behind.
    olds = (json.loads(letter.row) for letter in letters if letter.operation == "delete")
    gone = {tuple(old.get(flow.slots[name]) for name in matched_by) for old in olds}
    gone -= set(zip(*(rows[name].to_pylist() for name in matched_by), strict=True))
    old_keys = [dict(zip(matched_by, values, strict=True)) for values in gone if None not in values]
    olds_first = {n: pa.concat_arrays([pa.array([k.get(n) for k in old_keys], pa.string()), rows[n]]) for n in names}
    return changes_of(olds_first, deletes=len(old_keys))


def _key_of(letter: DeadLetter) -> dict[str, str | None]:
    values: dict[str, str | None] = json.loads(letter.key or "{}")
    return values
