"""A whole `seaway sync` of a small table in a new home, where it starts a cluster and stops it again."""

from functools import partial

from benchmarks.cases.bulk_copy import copied, piped, sync
from benchmarks.data.tables import ORDERS, filled, fingerprints
from benchmarks.harness.figures import Result, result
from benchmarks.harness.meter import Run
from benchmarks.harness.rig import Rig
from benchmarks.harness.turns import SEAWAY, durations, in_turns
from benchmarks.peers import pipes
from seaway.runtime.class_data import wait_for_archives
from seaway.runtime.jars import kafka_jars
from seaway.runtime.java import java_home

ROWS = 1000


def measure(rig: Rig, rounds: int, _scale: float) -> list[Result]:
    java_home(rig.settings)
    kafka_jars(rig.settings)
    with filled(rig, [ORDERS], ROWS) as source:
        expected = fingerprints(source, [ORDERS])

        def one_round() -> dict[str, Run]:
            with rig.in_new_home() as cold:
                ours = copied(rig, expected, partial(sync, cold, source.url))
            wait_for_archives(rig.settings)  # Only a machine's first round has none, and starts to make them.
            return {SEAWAY: ours, pipes.NAME: copied(rig, expected, partial(piped, rig, source, [ORDERS], True))}

        runs = in_turns(rounds, one_round, warm_up=False)
    figures = durations(SEAWAY, runs[SEAWAY], at_most=15), durations(pipes.NAME, runs[pipes.NAME])
    return [result(f"From cold, {ROWS:,} rows", *figures)]
