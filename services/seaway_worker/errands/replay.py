"""Replays a pipeline's dead letters."""

from asyncio import to_thread

from seaway.connectors.protocols import DeadLetterSink
from seaway.errors import TableFault
from seaway.model.base import Problem
from seaway.model.public import Finding
from seaway.verify.examples import MAX_EXAMPLES
from seaway.verify.pair import Ends
from seaway.verify.replaying import replay
from seaway_worker.errands.scene import Place, Scene

_PAGE_LETTERS = 1000


async def replay_letters(scene: Scene) -> None:
    """A letter counts as a missing row, and as repaired once it is gone."""
    await scene.drain()
    counts = await letter_counts(scene)
    for place in scene.places():
        count, table_id = counts.get(place.key, 0), place.target.table.id
        finding = Finding(table=place.label, rows=count, missing=count, problem=scene.why_paused(place))
        try:
            if scene.stream and table_id in scene.put_right:
                finding = _with_left(scene.put_right[table_id], count)
            elif count and not finding.problem:
                finding = await _replay_table(scene, place, finding)
        except TableFault as fault:
            finding = finding.but(problem=Problem.of(fault))
        if finding.rows:
            scene.findings[place.key], scene.put_right[table_id] = finding, finding


async def letter_counts(scene: Scene) -> dict[tuple[int, str], int]:
    binding = scene.binding
    counts: dict[tuple[int, str], int] = {}
    for number, sink in enumerate(binding.sinks):
        if isinstance(sink, DeadLetterSink):
            found = await to_thread(sink.dead_letter_counts, binding.writer(number, scene.epoch))
            counts |= {(number, table_id): count for table_id, count in found.items()}
    return counts


async def _replay_table(scene: Scene, place: Place, finding: Finding) -> Finding:
    sink, table, writer = place.binding.sinks[place.sink], place.target.table, scene.writer(place)
    assert isinstance(sink, DeadLetterSink)
    ends = await to_thread(Ends, place.binding, place.sink, place.target, writer)
    if not table.key or not all(flow.origin.key for flow in place.target.flows):
        if scene.stream is None or ends.comparable.shared:
            raise TableFault(f"{place.label} has no key to find its rows by.", "Empty its target, and copy it again.")
        scene.put_right[table.id] = finding
        await scene.stream.copy_again(place.target)
        await scene.drain()
        return _with_left(finding, (await letter_counts(scene)).get(place.key, 0))
    after = taken = left = 0
    examples: list[str] = []
    # Only as many as there were, since a stream may keep adding more.
    while taken < finding.rows and (letters := await to_thread(sink.dead_letters, writer, table, after, _PAGE_LETTERS)):
        failures = await replay(ends, letters, scene.mender(place, ends))
        after, taken, left = letters[-1].number, taken + len(letters), left + len(failures)
        examples += failures[: MAX_EXAMPLES - len(examples)]
    return _with_left(finding.but(rows=taken, missing=taken, examples=tuple(examples)), left)


def _with_left(finding: Finding, left: int) -> Finding:
    count = max(finding.rows, left)
    return finding.but(rows=count, missing=count, repaired=count - left)
