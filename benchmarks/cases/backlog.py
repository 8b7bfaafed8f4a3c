"""Draining changes that wait in the source's log or in the cache, against a native subscription."""

from collections.abc import Callable, Mapping

from benchmarks.cases import followers
from benchmarks.data.backlogs import Backlog
from benchmarks.data.tables import NARROW, ORDERS, WIDE, filled
from benchmarks.harness.database import Database
from benchmarks.harness.draining import Follower, drained
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from benchmarks.peers import subscription

_SHAPES = {
    "Narrow rows": Backlog(240_000, tables=[NARROW]),
    "Wide rows": Backlog(45_000, tables=[WIDE]),
    "One-row transactions": Backlog(45_000, transaction_rows=1),
    "Three large transactions": Backlog(180_000, transaction_rows=60_000),
    "100 tables": Backlog(150_000, tables=ORDERS.times(100)),
}
_WARM_UP_SCALE = 0.2

_Sides = Mapping[str, Callable[[Rig, Database, Backlog], Follower]]
_FROM_THE_LOG: _Sides = {SEAWAY: followers.seaway, subscription.NAME: followers.subscriber}
_AFTER_AN_OUTAGE: _Sides = {SEAWAY: followers.paused_seaway, subscription.NAME: followers.disabled_subscriber}


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    warm_up(rig, scale, _FROM_THE_LOG)
    return [_compared(rig, rounds, "From the source's log", Backlog().scaled(scale), _FROM_THE_LOG, at_least=1)]


def measure_outage(rig: Rig, rounds: int, scale: float) -> list[Result]:
    warm_up(rig, scale, _AFTER_AN_OUTAGE)
    return [_compared(rig, rounds, "After an outage", Backlog().scaled(scale), _AFTER_AN_OUTAGE, at_least=1.5)]


def measure_shapes(rig: Rig, rounds: int, scale: float) -> list[Result]:
    warm_up(rig, scale, _FROM_THE_LOG)
    return [_compared(rig, rounds, title, backlog.scaled(scale), _FROM_THE_LOG) for title, backlog in _SHAPES.items()]


def warm_up(rig: Rig, scale: float, sides: _Sides) -> None:
    """Only Seaway, since a subscription's processes are new in each round."""
    one_round(rig, Backlog().scaled(scale * _WARM_UP_SCALE), {SEAWAY: sides[SEAWAY]})


def one_round(rig: Rig, backlog: Backlog, sides: _Sides) -> dict[str, Run]:
    with filled(rig, backlog.tables, backlog.rows) as source:
        return drained(
            lambda: backlog.write(source), {name: side(rig, source, backlog) for name, side in sides.items()}
        )


def _compared(
    rig: Rig, rounds: int, title: str, backlog: Backlog, sides: _Sides, at_least: float | None = None
) -> Result:
    runs = in_turns(rounds, lambda: one_round(rig, backlog, sides), warm_up=False)
    return compared(title, backlog.changes, "changes", runs, {subscription.NAME: at_least})
