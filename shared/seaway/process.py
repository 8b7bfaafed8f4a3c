"""What every service process does the same way."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import NoReturn, TypeVar

from seaway.errors import BadInput, Transient
from seaway.settings import Settings

_log = logging.getLogger("seaway")

T = TypeVar("T")


def run_service(name: str, settings: Settings) -> None:
    services = entry_points(group="seaway.services")
    if name not in services.names:
        raise BadInput(f"There is no service named {name!r}.", f"Choose one of: {', '.join(sorted(services.names))}.")
    settings.bootstrap_servers()
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for ours in ("seaway", f"seaway_{name}"):
        logging.getLogger(ours).setLevel(logging.INFO)
    # Services are built to be killed at any moment, so stopping needs no second code path.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    try:
        services[name].load()(settings)
    except BadInput:
        raise
    except Exception:
        crash()


def announce_ready() -> None:
    _log.info("Ready.")
    if path := os.environ.get("SEAWAY_READY_FILE"):
        Path(path).touch()


def crash() -> NoReturn:
    """Ends the process over the exception being handled. A restart recovers from what is stored."""
    _log.critical("Stopping after an unexpected error.", exc_info=True)
    os._exit(1)


def start_vital_thread(name: str, work: Callable[[], object]) -> threading.Thread:
    """Starts a thread whose failure ends the process, instead of leaving it half alive."""

    def guarded() -> None:
        try:
            work()
        except Exception:
            crash()

    thread = threading.Thread(target=guarded, name=name, daemon=True)
    thread.start()
    return thread


def patiently(attempt: Callable[[], T], timeout_s: float = float("inf")) -> T:
    """Repeats an attempt through transient errors."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return attempt()
        except Transient as error:
            if time.monotonic() > deadline:
                raise
            _log.info("Trying again. %s", error)
            time.sleep(0.3)
