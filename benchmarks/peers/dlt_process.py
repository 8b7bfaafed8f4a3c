"""dlt, in a process that stays warm between copies."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.rig import Failed

NAME = "dlt"
_SCRIPT = Path(__file__).with_name("dlt_copy.py")


class Dlt:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process, self.pid = process, process.pid

    def copy(self, source_url: str, target_url: str) -> None:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([source_url, target_url]), file=self._process.stdin, flush=True)
        if not self._process.stdout.readline():
            raise Failed("dlt failed.")


@contextlib.contextmanager
def running() -> Iterator[Dlt]:
    uv = max((_SCRIPT.parents[2] / ".tools").glob("uv-*"))
    command = [str(uv), "run", "--quiet", "--locked", "--python", sys.executable, "--script", str(_SCRIPT)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Dlt(process)
