"""Starting and stopping the cluster of one home."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from seaway.errors import BadInput, NeedsOperator
from seaway.runtime import logs, processes
from seaway.runtime.broker import Broker
from seaway.runtime.class_data import start_making_archives
from seaway.runtime.forking import SEAWAY_COMMAND
from seaway.runtime.jars import kafka_jars
from seaway.runtime.java import java_home
from seaway.runtime.layout import BROKER, SUPERVISOR, Layout
from seaway.runtime.locks import locked
from seaway.runtime.supervisor import Program, State
from seaway.settings import Settings

_COMMON_MODULES = ["seaway.cli.main", "seaway.bus.member", "seaway.bus.metrics", "seaway.jobs.definition"]
_CONTROL_MODULES = ["seaway.control.host", "faust.app.base", "faust.transport.drivers.aiokafka", "seaway.client"]
# In the order of their starts, with the modules that each shares with others. The worker's start takes longest.
LOCAL_SERVICES = {
    "worker": _COMMON_MODULES,
    "coordinator": _CONTROL_MODULES,
    "catalog": _CONTROL_MODULES,
    "checkpoint": _CONTROL_MODULES,
    "capture": _COMMON_MODULES,
    "gateway": _COMMON_MODULES,
}

_START_TIMEOUT_S = 180
_MAX_FAILURES = 3


class LocalCluster:
    """A handle on a home's cluster. Any number of processes may hold one.

    `services` maps names to commands, in place of Seaway's own. Each must create SEAWAY_READY_FILE once it is ready.
    With the setting `kafka`, they run against those brokers, and the cluster has none of its own.
    """

    def __init__(self, settings: Settings, services: Mapping[str, Sequence[str]] | None = None) -> None:
        self._shared_modules = LOCAL_SERVICES if services is None else {}
        if services is None:
            services = {name: [*SEAWAY_COMMAND, "service", name] for name in LOCAL_SERVICES}
        self._settings = settings
        self._services = services
        self._layout = Layout(settings.home)
        self._broker = Broker(settings)

    def is_running(self) -> bool:
        """True while the supervisor lives, even if it is restarting something."""
        return SUPERVISOR in self.pids()

    def is_detached(self) -> bool:
        """True if the cluster is running and is meant to outlive the process that started it."""
        return self.is_running() and self._layout.detached.exists()

    def pids(self) -> dict[str, int]:
        """The processes that are alive now, by name."""
        recorded = State.read(self._layout).pids
        return {name: pid for name, pid in recorded.items() if processes.is_marked(pid, self._layout.home, name)}

    def log_file(self, name: str) -> Path:
        return self._layout.log(name)

    def start(self, detached: bool = True) -> None:
        """Returns once the broker and every service are ready. A cluster that is not detached ends with this process.

        A failure or an interrupt stops what this call started, but never a cluster that was running before it.
        """
        self.create_home()
        with locked(self._layout.lock):
            if not (self.is_running() and self._wait_until_ready(self.is_running)):
                try:
                    self._launch()
                except BaseException:
                    processes.shut_down(self._layout.home)
                    raise
            # Only now, so that a caller killed during the start takes the cluster with it.
            if detached:
                self.detach()

    def detach(self) -> None:
        """Lets a running cluster outlive the process that started it."""
        if self.is_running():
            self._layout.detached.touch()
            self._layout.temporary.unlink(missing_ok=True)

    def stop(self, at_once: bool = False) -> bool:
        """Ends the services, the broker and all their descendants. False if nothing was running.

        `at_once` kills them, which leaves the next start to recover the broker's logs.
        """
        if not self._layout.lock.exists():
            return processes.shut_down(self._layout.home)
        with locked(self._layout.lock):
            was_running = processes.shut_down(self._layout.home, at_once)
            start_making_archives(self._settings)
        return was_running

    def erase(self) -> None:
        """Removes the topics and checkpoints of a stopped cluster. Its logs and key stay."""
        if not self._layout.home.is_dir():
            return
        with locked(self._layout.lock):
            if processes.find(self._layout.home, lambda _: True):
                raise BadInput(f"The cluster in {self._layout.home} is running.", "Run `seaway down` first.")
            # Renamed first: half of a broker's data is worse than all or none.
            trash = self._layout.home / "erased"
            shutil.rmtree(trash, ignore_errors=True)
            trash.mkdir(exist_ok=True)
            for folder in (self._layout.broker, self._layout.checkpoints):
                if folder.exists():
                    folder.rename(trash / folder.name)
            self._settings.local_broker_file.unlink(missing_ok=True)
            shutil.rmtree(trash)

    def create_home(self) -> None:
        try:
            self._layout.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._layout.logs.mkdir(mode=0o700, exist_ok=True)
            self._layout.lock.touch()
        except OSError as error:
            raise BadInput(
                f"Cannot use {self._layout.home} as the home: {error.strerror}.",
                "Set SEAWAY_HOME to a folder that you can write to.",
            ) from None

    def _launch(self) -> None:
        layout = self._layout
        self._refuse_what_one_broker_cannot_do()
        java = java_home(self._settings)
        jars = [] if self._settings.kafka else kafka_jars(self._settings)

        processes.shut_down(layout.home)  # Whatever a killed supervisor left behind.
        shutil.rmtree(layout.run, ignore_errors=True)
        layout.run.mkdir(mode=0o700)
        plan = [] if self._settings.kafka else [self._broker.prepare(java, jars)]
        for name, command in self._services.items():
            environment = {"SEAWAY_READY_FILE": str(layout.ready(name))}
            plan.append(Program(name, list(command), str(layout.home), environment, self._shared_modules.get(name, [])))
        layout.plan.write_text(json.dumps([asdict(program) for program in plan]))

        with layout.log(SUPERVISOR).open("ab") as output:
            supervisor = subprocess.Popen(
                [sys.executable, "-P", "-m", "seaway.runtime.supervisor", layout.home, str(os.getpid())],
                cwd=layout.home,
                env=self._environment(java),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        reaper = threading.Thread(target=supervisor.wait, name="supervisor-reaper", daemon=True)
        reaper.start()
        if not self._wait_until_ready(reaper.is_alive):
            raise self._failure(SUPERVISOR, "ended during the start")

    def _refuse_what_one_broker_cannot_do(self) -> None:
        fix = "Set SEAWAY_KAFKA to your brokers, or take the setting out."
        if self._settings.kafka_security and not self._settings.kafka:
            raise BadInput("kafka_security is set, but the local broker has no TLS or SASL.", fix)
        if self._settings.replicas > 1 and not self._settings.kafka:
            raise BadInput(f"replicas is {self._settings.replicas}, but the local cluster has one broker.", fix)

    def _environment(self, java: Path) -> dict[str, str]:
        # These settings are complete, so nothing that the caller inherited may add to them.
        replaced = {f"SEAWAY_{name.upper()}" for name in (*Settings.model_fields, "config")}
        return (
            {name: value for name, value in os.environ.items() if name not in replaced}
            | self._settings.model_copy(update={"health_port": None}).environment()  # They would all want that port.
            | {"SEAWAY_INSTANCE": "local", "JAVA_HOME": str(java), "PYTHONUNBUFFERED": "1"}
            | processes.mark(self._layout.home, SUPERVISOR)
        )

    def _wait_until_ready(self, supervisor_lives: Callable[[], bool]) -> bool:
        """False if the supervisor ended first."""
        deadline = time.monotonic() + _START_TIMEOUT_S
        # Earlier deaths prove nothing about the next try, and the latest may not be counted yet.
        limits = {name: max(count + 2, _MAX_FAILURES) for name, count in State.read(self._layout).failures.items()}
        while supervisor_lives():
            failures = State.read(self._layout).failures
            # The dearer questions are left for when no service is still starting.
            waiting = [name for name in failures or [SUPERVISOR] if name != BROKER and not self._is_ready(name)]
            if not waiting or any(failures.values()) or time.monotonic() > deadline:
                alive = self.pids()
                waiting = [name for name in failures or [SUPERVISOR] if not (name in alive and self._is_ready(name))]
            if not waiting:
                return True
            if failing := [name for name in waiting if failures.get(name, 0) >= limits.get(name, _MAX_FAILURES)]:
                # Services can fail for want of a broker, so its own trouble comes first.
                raise self._failure(BROKER if BROKER in waiting and failures[BROKER] else failing[0], "keeps exiting")
            if time.monotonic() > deadline:
                raise self._failure(waiting[0], f"was not ready within {_START_TIMEOUT_S} s")
            time.sleep(0.05)
        return False

    def _is_ready(self, name: str) -> bool:
        return self._broker.answers() if name == BROKER else self._layout.ready(name).exists()

    def _failure(self, name: str, what: str) -> NeedsOperator:
        log = self._layout.log(name)
        return NeedsOperator(
            f"The {name} {what}. Its log ends:\n{logs.tail(log)}\n",
            f"Remove the cause shown in {log}, then run `seaway up`.",
        )
