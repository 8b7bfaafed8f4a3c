import argparse
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import store
from benchmarks.harness.rig import open_rig
from benchmarks.suite import BENCHMARKS, GROUPS, SHAPES, TARGETS, WITH_OWN_CLUSTER

_FOLDER = Path(__file__).parent
_ROUNDS = 3


def main() -> None:
    arguments = _arguments()
    file = (arguments.output or _FOLDER) / "results.json"
    is_kept = arguments.output or (arguments.scale == 1 and arguments.rounds >= _ROUNDS)
    names = list(dict.fromkeys(name for given in arguments.names or BENCHMARKS for name in GROUPS.get(given, [given])))
    failed = [] if arguments.draw else _run(names, arguments.rounds, arguments.scale, file if is_kept else None)
    if is_kept:
        _draw(file, arguments.output or _FOLDER.parent / "docs")
    else:
        print("Such a run is stored only with --output.")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measures Seaway against its peers.")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join([*GROUPS, *BENCHMARKS])}; default: all"
    )
    parser.add_argument("--rounds", type=int, default=_ROUNDS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of rows and changes")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="for results and charts, not the repository's")
    parser.add_argument("--draw", action="store_true", help="only draw the stored results")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys() - GROUPS.keys():
        parser.error(f"there is no benchmark named {unknown.pop()}")
    if arguments.rounds < 1 or arguments.scale <= 0:
        parser.error("--rounds and --scale must be above 0")
    return arguments


def _run(names: Sequence[str], rounds: int, scale: float, file: Path | None) -> list[str]:
    """Returns those that failed, whose stored results stay as they were."""
    print(f"{store.machine()}. Medians, with each round in brackets.", flush=True)
    failed = []
    with open_rig() as rig:
        for name in names:
            if name not in WITH_OWN_CLUSTER:
                rig.cluster.start(detached=False)
            started = time.monotonic()
            try:
                results = BENCHMARKS[name](rig, rounds, scale)
            except Exception:
                traceback.print_exc()
                failed.append(name)
                continue
            took_s = time.monotonic() - started
            print(f"\n{name}, in {took_s:.0f} s", *results, sep="\n", flush=True)
            if file:
                store.save(file, name, results, scale, took_s)
    return failed


def _draw(file: Path, folder: Path) -> None:
    from benchmarks.harness import charts  # Only `make bench` installs matplotlib.

    stored = store.load(file)
    targets, shapes = ({name: stored[name].results for name in group if name in stored} for group in (TARGETS, SHAPES))
    charts.draw(folder, targets, shapes)


main()
