"""Gives dead letters another try, with their rows as the source has them now."""

import json
from asyncio import to_thread
from collections.abc import Sequence

import pyarrow as pa

from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.protocols import DeadLetter
from seaway.errors import BadValue
from seaway.planner.flows import Flow
from seaway.rows.text_form import as_text
from seaway.verify.examples import shown_key
from seaway.verify.mending import Mender, changes_of
from seaway.verify.pair import Ends, through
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
    found = [through(flow, batch).columns for batch in side.read(flow.selection, Among(key, keys))]
    # As text, because a column may be typed in one batch and not in the next.
    columns = {
        column.name: pa.concat_arrays([pa.nulls(0, pa.string()), *(as_text(rows[column.name]) for rows in found)])
        for column in flow.table.carried
    }
    return changes_of(Op.INSERT, columns)


def _key_of(letter: DeadLetter) -> dict[str, str | None]:
    values: dict[str, str | None] = json.loads(letter.key or "{}")
    return values
