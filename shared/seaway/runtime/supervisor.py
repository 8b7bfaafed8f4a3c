"""The process that runs a home's broker and services, and restarts whichever dies.

It imports little until the broker is on its way, and after that only what its forks share.
"""

import gc
import json
import os
import queue
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from seaway.runtime import logs, processes
from seaway.runtime.forking import Fork, prepare_fork
from seaway.runtime.layout import BROKER, SUPERVISOR, Layout

_TICK_S = 0.5  # A signal, such as that of a child's end, cuts it short.
_HEALTHY_AFTER_S = 10
_PAUSES_S = (0, 0, 0.5, 1, 2, 4, 8, 15)


@dataclass(frozen=True)
class Program:
    """One entry of the plan. The plan is a file, so secrets stay in the supervisor's own environment."""

    name: str
    command: list[str]
    folder: str
    environment: dict[str, str]
    shared_modules: list[str] = field(default_factory=list)  # For a `seaway` command that may start as a fork.


@dataclass(frozen=True)
class State:
    """What the supervisor tells other processes. It is empty once the supervisor has begun to stop."""

    pids: dict[str, int] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)  # Deaths since the last healthy run.

    @classmethod
    def read(cls, layout: Layout) -> "State":
        try:
            return cls(**json.loads(layout.state.read_bytes()))
        except (OSError, ValueError):
            return cls()

    def write(self, layout: Layout) -> None:
        draft = layout.state.with_suffix(".part")
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(layout.state)


class _Child:
    def __init__(self, program: Program, layout: Layout) -> None:
        self.name = program.name
        self.process: subprocess.Popen[bytes] | Fork | None = None
        self.failures = 0
        self._program = program
        self._layout = layout
        self._started_at = 0.0
        self._due_at = 0.0

    def tend(self) -> None:
        logs.rotate_if_full(self._layout.log(self.name))
        if self.process and (code := self.process.poll()) is not None:
            self._bury(f"was ended by signal {-code}" if code < 0 else f"exited with code {code}")
        if not self.process and time.monotonic() >= self._due_at:
            self._start()
        if self.process and self.failures and self._is_healthy():
            self.failures = 0

    def _is_healthy(self) -> bool:
        is_ready = self.name == BROKER or self._layout.ready(self.name).exists()
        return is_ready and time.monotonic() - self._started_at > _HEALTHY_AFTER_S

    def _start(self) -> None:
        # By the time of a restart, an upgrade may have replaced the modules that were imported.
        forks = not self._started_at and bool(modules := self._program.shared_modules) and prepare_fork(modules)
        self._started_at = time.monotonic()
        try:
            with self._layout.log(self.name).open("ab") as output:
                self.process = self._spawn(output.fileno(), forks)
        except OSError as error:
            self._bury(f"could not be started: {error}")

    def _spawn(self, output: int, forks: bool) -> subprocess.Popen[bytes] | Fork:
        program = self._program
        environment = program.environment | processes.mark(self._layout.home, self.name)
        if forks:
            return Fork(program.command, program.folder, environment, output)
        return subprocess.Popen(
            program.command,
            cwd=program.folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def _bury(self, cause: str) -> None:
        self.process = None
        self._layout.ready(self.name).unlink(missing_ok=True)
        processes.kill(self._layout.home, lambda name: name == self.name)
        pause_s = _PAUSES_S[min(self.failures, len(_PAUSES_S) - 1)]
        self.failures += 1
        self._due_at = time.monotonic() + pause_s
        for log in (self.name, SUPERVISOR):
            _note(self._layout.log(log), f"{self.name} {cause}; starting it again in {pause_s} s")


class _Supervisor:
    def __init__(self, layout: Layout, owner_pid: int) -> None:
        self._layout = layout
        self._owner_pid = owner_pid
        self._children = [_Child(Program(**entry), layout) for entry in json.loads(layout.plan.read_bytes())]
        self._published = State()
        self._signalled = False
        self._wake_ups: queue.SimpleQueue[None] = queue.SimpleQueue()  # Unlike an event, safe in a signal's handler.

    def run(self) -> None:
        gc.set_threshold(50_000)  # Imports make many objects and little garbage.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, self._on_signal)
        log = self._layout.log(SUPERVISOR)
        try:
            while not (reason := self._reason_to_stop()):
                for child in self._children:
                    child.tend()
                self._publish()
                logs.rotate_if_full(log)
                with suppress(queue.Empty):
                    self._wake_ups.get(timeout=_TICK_S)
            _note(log, f"stopping: {reason}")
        finally:
            self._layout.state.unlink(missing_ok=True)
            processes.shut_down(self._layout.home)
            for child in self._children:
                if child.process:
                    child.process.poll()

    def _on_signal(self, number: int, _frame: object) -> None:
        self._signalled |= number != signal.SIGCHLD
        self._wake_ups.put(None)

    def _reason_to_stop(self) -> str | None:
        if self._signalled:
            return "asked to"
        if not self._layout.plan.exists():
            return "the home was removed"
        if os.getppid() != self._owner_pid and not self._layout.detached.exists():
            return "the process that started the cluster has ended"
        return None

    def _publish(self) -> None:
        pids = {child.name: child.process.pid for child in self._children if child.process}
        state = State({SUPERVISOR: os.getpid()} | pids, {child.name: child.failures for child in self._children})
        if state != self._published:
            with suppress(OSError):  # A full disk must not end the cluster; the next tick tries again.
                state.write(self._layout)
                self._published = state


def _note(log: Path, text: str) -> None:
    with suppress(OSError), log.open("a", encoding="utf-8") as file:
        file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} supervisor: {text}\n")


if __name__ == "__main__":
    _Supervisor(Layout(Path(sys.argv[1])), owner_pid=int(sys.argv[2])).run()
