"""Seaway and its peers do the same work in turns."""

from collections.abc import Callable, Mapping, Sequence

from benchmarks.harness.figures import Figure, Result, figure, ratio, result
from benchmarks.harness.meter import Run

SEAWAY = "Seaway"

Runs = Mapping[str, Sequence[Run]]


def in_turns(rounds: int, one_round: Callable[[], Mapping[str, Run]], warm_up: bool = True) -> Runs:
    """`one_round` runs each side once, and checks what it wrote. The round that warms up does not count."""
    each = [one_round() for _ in range(warm_up + rounds)][warm_up:]
    return {side: [runs[side] for runs in each] for side in each[0]}


def compared(
    title: str, amount: int, things: str, runs: Runs, targets: Mapping[str, float | None] | None = None
) -> Result:
    """Each side's rate, and the first side's against each other's. `targets` has the least ratio to some of those."""
    ours, *others = (
        of_runs(side, f"{things}/s", [amount / run.seconds for run in each], each) for side, each in runs.items()
    )
    ratios = (ratio(f"against {other.name}", ours, other, (targets or {}).get(other.name)) for other in others)
    return result(f"{title}, {amount:,} {things}", ours, *others, *ratios)


def of_runs(name: str, unit: str, values: Sequence[float], runs: Sequence[Run], **target: float | None) -> Figure:
    return figure(name, unit, *values, **target).model_copy(update={"costs": [run.cost for run in runs]})


def durations(name: str, runs: Sequence[Run], at_most: float | None = None) -> Figure:
    return of_runs(name, "s", [run.seconds for run in runs], runs, at_most=at_most)
