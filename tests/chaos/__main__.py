"""`make chaos`."""

import argparse
import shutil
import statistics
import sys
import tempfile
import traceback
from pathlib import Path

from tests.chaos import plan
from tests.chaos.run import play


def main():
    parser = argparse.ArgumentParser("make chaos", description="Strikes a running cluster, and checks every row.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--minutes", type=float, default=60, help="No round starts after this time.")
    parser.add_argument("--kinds", nargs="+", choices=plan.KINDS, default=list(plan.KINDS), metavar="KIND")
    parser.add_argument("--no-fencing", action="store_true", help="The run should then fail.")
    options = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="seaway-chaos-"))
    print(f"Seed {options.seed}. Logs are in {folder}, and stay there if the run fails.", flush=True)
    rounds = plan.rounds(options.seed, options.faults, options.kinds)
    try:
        tally = play(folder, rounds, options.seed, not options.no_fencing, options.minutes * 60)
    except Exception:
        sys.exit(f"{traceback.format_exc()}\nThe run with seed {options.seed} failed. Its logs are in {folder}.")
    shutil.rmtree(folder)
    _report(tally)
    if tally.faults.total() < options.faults:
        sys.exit(f"The time was up before all {options.faults} faults. Raise --minutes.")


def _report(tally):
    print(f"No row was lost or doubled in {tally.faults.total()} faults.")
    for kind, count in tally.faults.most_common():
        print(f"{count:5}  {kind}")
    print(f"The source had {tally.transactions:,} transactions, {tally.schema_changes} of them DDL.")
    print(f"New batch jobs that were refused while a database was away, and submitted again: {tally.refused_copies}")
    if times := tally.recoveries_s:
        print(f"Recovery took {statistics.median(times):.0f} s at the median, and {max(times):.0f} s at most.")


main()
