"""Finding and ending the processes of one home.

Each carries a mark in its environment, which its descendants inherit. Unlike a stored pid, the mark is never recycled;
unlike a process group or a parent, it survives `setsid` and the death of the supervisor.
"""

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import psutil

from seaway.runtime.layout import BROKER, SUPERVISOR

_VARIABLE = "SEAWAY_LOCAL_PROCESS"
_NAME_WIDTH = 16  # So that a fork can write its own mark over the supervisor's.
_GRACE_S = 5


def mark(home: Path, name: str) -> dict[str, str]:
    return {_VARIABLE: f"{name:{_NAME_WIDTH}}:{home.resolve()}"}


def is_marked(pid: int, home: Path, name: str) -> bool:
    try:
        return _name(psutil.Process(pid), str(home.resolve())) == name
    except psutil.Error:
        return False


def find(home: Path, wanted: Callable[[str], bool]) -> list[psutil.Process]:
    """The live processes of this home whose name is wanted, apart from the caller."""
    resolved = str(home.resolve())
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid != os.getpid() and (name := _name(process, resolved)) and wanted(name):
                found.append(process)
    return found


def kill(home: Path, wanted: Callable[[str], bool]) -> None:
    # Repeated, because a process can fork between the search and the signal.
    while found := find(home, wanted):
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        if not _wait(found, _GRACE_S):
            return


def shut_down(home: Path, at_once: bool = False) -> bool:
    """Ends every process of this home but the caller. False if there was none."""
    if at_once:
        found = find(home, lambda _: True)
        kill(home, lambda name: name == SUPERVISOR)  # Or it would start the others again.
        kill(home, lambda _: True)
        return bool(found)
    # A supervisor stops the others itself. The later steps are for when it is dead or stuck, or is the caller.
    ended = [
        _end(home, lambda name: name == SUPERVISOR, 3 * _GRACE_S),
        _end(home, lambda name: name not in (SUPERVISOR, BROKER), _GRACE_S),
        _end(home, lambda name: name == BROKER, _GRACE_S),
    ]
    return any(ended)


def _end(home: Path, wanted: Callable[[str], bool], grace_s: float) -> bool:
    found = find(home, wanted)
    pids = {process.pid for process in found}
    asked = []
    for process in found:
        with suppress(psutil.Error):
            # Only the top of each tree, so that a service can close its children in its own order.
            if process.ppid() not in pids:
                asked.append(process)
    for process in asked:
        with suppress(psutil.Error):
            process.terminate()
    _wait(asked, grace_s)
    kill(home, wanted)
    _wait(found, _GRACE_S)
    return bool(found)


def _name(process: psutil.Process, home: str) -> str | None:
    name, _, its_home = process.environ().get(_VARIABLE, "").partition(":")
    return name.rstrip() if its_home == home else None


def _wait(processes: Collection[psutil.Process], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not all(map(has_ended, processes)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def has_ended(process: psutil.Process) -> bool:
    try:
        # A zombie's other threads can still hold its ports and locks.
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    except psutil.Error:
        return True
