"""Starts a service as a fork of the supervisor, so that what all services import is imported and held only once."""

import ctypes
import gc
import importlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

SEAWAY_COMMAND = (sys.executable, "-P", "-m", "seaway")

_BOUNDS = slice(45, 49)  # Of the arguments and the environment, among the fields that follow the name in /proc's stat.


class Fork:
    """To other processes, it looks as if `command` had been run. The caller must have no other thread."""

    def __init__(self, command: Sequence[str], folder: str, environment: Mapping[str, str], output: int) -> None:
        gc.freeze()  # A collection would write to every shared page.
        self._process = multiprocessing.get_context("fork").Process(
            target=_become, args=(command, folder, environment, output)
        )
        self._process.start()
        self.pid = self._process.pid or 0

    def poll(self) -> int | None:
        return self._process.exitcode


def prepare_fork(modules: Sequence[str]) -> bool:
    """False if the service must start the ordinary way, which also puts a failed import into its own log."""
    try:
        if not all(_bounds()):
            return False
        for module in modules:
            importlib.import_module(module)
    except Exception:
        return False
    return True


def _become(command: Sequence[str], folder: str, environment: Mapping[str, str], output: int) -> None:
    from seaway.cli.main import main

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    os.setsid()
    os.chdir(folder)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
    _show(command, environment)
    os.environ.update(environment)
    sys.argv = ["seaway", *command[len(SEAWAY_COMMAND) :]]
    main()


def _show(command: Sequence[str], environment: Mapping[str, str]) -> None:
    """`ps` and the search for a home's processes read the memory that the supervisor was started with."""
    start, end, variables_start, variables_end = _bounds()
    # Where the last byte is not a zero, Linux shows only the first string.
    title = os.fsencode(" ".join(command))[: end - start - 2] + b"\0"
    ctypes.memmove(start, title.ljust(end - start), end - start)
    address = variables_start
    for variable in ctypes.string_at(address, variables_end - address).split(b"\0"):
        name = os.fsdecode(variable.partition(b"=")[0])
        if name in environment and len(wanted := os.fsencode(f"{name}={environment[name]}")) == len(variable):
            ctypes.memmove(address, wanted, len(wanted))
        address += len(variable) + 1


def _bounds() -> list[int]:
    """Only Linux tells them."""
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    return [int(field) for field in fields[_BOUNDS]] or [0]
