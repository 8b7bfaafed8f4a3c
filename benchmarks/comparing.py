"""Times a job of Seaway's and a peer's in turns."""

import time
from collections.abc import Callable

from benchmarks.figures import Figure, ratios


def seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def in_turns(
    title: str, peer: str, rows: int, rounds: int, one_round: Callable[[], tuple[float, float]], at_least: float
) -> list[Figure]:
    """`one_round` gives Seaway's seconds and the peer's, and checks what they wrote. The first only warms up."""
    timings = [one_round() for _ in range(rounds + 1)][1:]
    ours, theirs = ([rows / pair[side] for pair in timings] for side in (0, 1))
    return [
        Figure(f"{title}, {rows:,} rows: Seaway", "rows/s", ours),
        Figure(f"  {peer}", "rows/s", theirs),
        Figure("  ratio", "", ratios(ours, theirs), at_least=at_least),
    ]
