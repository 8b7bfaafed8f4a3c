"""A whole `seaway sync`, against two parallel psql pipes of binary COPY."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmarks.data.tables import NARROW, ORDERS, WIDE, Table, check, filled, fingerprints
from benchmarks.harness.database import Database, new_database
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import SEAWAY, Runs, compared, in_turns
from benchmarks.peers import pipes

ROWS = 4_000_000
_SHAPES = {
    "Copy of narrow rows": ([NARROW], 3_000_000),
    "Copy of wide rows": ([WIDE], 200_000),
    "Copy of 200 tables": (ORDERS.times(200), 2000),
}
_WARM_UP_ROWS = 500_000
# Whether the key is there before the rows.
_KEYED, _KEY_LAST = {pipes.NAME: True}, {"pipes, key added later": False}


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    rows = int(ROWS * scale)
    _warm_up(rig, scale)
    return [compared("Copy", rows, "rows", _runs(rig, rounds, [ORDERS], rows, _KEYED | _KEY_LAST), {pipes.NAME: 1.2})]


def measure_shapes(rig: Rig, rounds: int, scale: float) -> list[Result]:
    _warm_up(rig, scale)
    shapes = ((title, tables, max(int(rows * scale), 1)) for title, (tables, rows) in _SHAPES.items())
    return [
        compared(title, rows * len(tables), "rows", _runs(rig, rounds, tables, rows, _KEYED))
        for title, tables, rows in shapes
    ]


def copied(rig: Rig, expected: dict[str, str], copy: Callable[[Database], Run]) -> Run:
    """Into a new target, which is then checked."""
    with new_database(rig.target_server) as target:
        target.run("CHECKPOINT")
        run = copy(target)
        check(target, expected)
    return run


def sync(rig: Rig, source_url: str, target: Database) -> Run:
    return rig.measure(lambda: rig.seaway("sync", source_url, target.url))


def piped(rig: Rig, source: Database, tables: Sequence[Table], key_first: bool, target: Database) -> Run:
    return rig.measure_peer(lambda: pipes.copy(source, target, tables, key_first))


def _warm_up(rig: Rig, scale: float) -> None:
    _runs(rig, 1, [ORDERS], int(_WARM_UP_ROWS * scale), {})


def _runs(rig: Rig, rounds: int, tables: Sequence[Table], rows: int, peers: dict[str, bool]) -> Runs:
    with filled(rig, tables, rows) as source:
        expected = fingerprints(source, tables)
        sides = {SEAWAY: partial(sync, rig, source.url)}
        sides |= {name: partial(piped, rig, source, tables, key_first) for name, key_first in peers.items()}
        return in_turns(rounds, lambda: {name: copied(rig, expected, copy) for name, copy in sides.items()}, False)
