"""The benchmarks' figures are only as good as their meter and their store."""

import subprocess
import sys

import pytest

from benchmarks.harness import store
from benchmarks.harness.figures import figure, result
from benchmarks.harness.meter import measured

BURN = "import time\nwhile time.process_time() < 0.2: pass"
# As Spark's daemon does, it leaves the kernel to discard its child's times.
NEGLECT = f"""import signal, subprocess, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
subprocess.run([sys.executable, "-S", "-c", {BURN + chr(10) + "time.sleep(0.2)"!r}])"""


@pytest.mark.skipif(sys.platform != "linux", reason="The meter reads Linux's PSS.")
@pytest.mark.parametrize("script", [BURN, NEGLECT], ids=["waited for", "neglected"])
def test_cpu_of_a_process_that_has_ended_counts_once(script):
    run = measured(lambda: subprocess.run([sys.executable, "-S", "-c", script]), [], [], pause_s=0.02)
    assert 0.15 < run.cost.cpu_s < 0.39
    assert run.cost.server_cpu_s == 0


def test_a_run_replaces_only_its_own_results(tmp_path):
    file, old, new = tmp_path / "results.json", *([result("Copy", figure("rate", "rows/s", n))] for n in (1, 2))
    for name, results in (("copy", old), ("backlog", old), ("copy", new)):
        store.save(file, name, results, scale=1, took_s=1)
    assert {name: entry.results for name, entry in store.load(file).items()} == {"copy": new, "backlog": old}
