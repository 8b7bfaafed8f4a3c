"""A run: round after round of faults, each followed by a recovery that nobody helps, and a full comparison."""

import contextlib
import math
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.chaos.audit import Audit
from tests.chaos.faults import Faults
from tests.chaos.stage import SIDES, Stage
from tests.chaos.workload import Workload
from tests.support.background import repeating


@dataclass
class Tally:
    faults: Counter = field(default_factory=Counter)
    recoveries_s: list = field(default_factory=list)
    refused_copies: int = 0
    transactions: int = 0
    schema_changes: int = 0


def play(folder, rounds, seed, fencing=True, limit_s=math.inf):
    """No round starts after the limit. Raises AssertionError at the first thing that is wrong."""
    began, tally = time.monotonic(), Tally()
    with contextlib.ExitStack() as stack:
        stage = Stage(folder, stack, fencing)
        workload = Workload(stage.source, seed)
        stack.enter_context(workload.running())
        audit = Audit(stage)
        members = _settle(workload, audit)
        stack.enter_context(repeating(audit.glance, 0.3))
        for number, faults in enumerate(rounds, 1):
            if time.monotonic() - began > limit_s:
                break
            print(f"{time.strftime('%X')} Round {number} of {len(rounds)}: {'; '.join(map(str, faults))}", flush=True)
            audit.start_copy()
            _inflict(Faults(stage, members), faults)
            ended = time.monotonic()
            if any(fault.takes & set(SIDES) for fault in faults) and audit.copy_was_refused():
                tally.refused_copies += 1
                audit.start_copy()
            members = _settle(workload, audit)
            tally.recoveries_s.append(time.monotonic() - ended)
            tally.faults.update(fault.kind for fault in faults)
            print(f"  All equal {tally.recoveries_s[-1]:.0f} s after the last fault ended.", flush=True)
    tally.transactions, tally.schema_changes = workload.transactions, workload.schema_changes
    return tally


def _inflict(means, faults):
    def inflict(fault):
        time.sleep(fault.after_s)
        with getattr(means, fault.kind)(fault.subject, fault.pick):
            time.sleep(fault.lasts_s)

    with ThreadPoolExecutor(len(faults)) as threads:
        list(threads.map(inflict, faults))


def _settle(workload, audit):
    """The load goes on until a checkpoint has come through, so that the recovery too happens under it."""
    audit.await_stored_checkpoint()
    with workload.paused():
        members = audit.await_recovery()
        audit.compare()
    return members
