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
from seaway.log_lines import start_logging
from seaway.settings import Settings

HAND_OVER_TIMEOUT_S = 10

_log = logging.getLogger("seaway")
_hand_over: Callable[[], None] | None = None
_ready = threading.Event()

T = TypeVar("T")


def run_service(name: str, settings: Settings) -> None:
    services = entry_points(group="seaway.services")
    if name not in services.names:
        raise BadInput(f"There is no service named {name!r}.", f"Choose one of: {', '.join(sorted(services.names))}.")
    settings.bootstrap_servers()
    start_logging(name, settings)
    if settings.health_port:
        from seaway.health import serve_probes

        serve_probes(settings.http_host, settings.health_port, _ready.is_set)
    _on_stop_signals(lambda: _begin_to_stop(name, settings))
    try:
        services[name].load()(settings)
    except BadInput:
        raise
    except Exception:
        crash()


def hand_over_with(hand_over: Callable[[], None]) -> None:
    """Names what a process does when it is asked to stop. It only saves time: a kill loses nothing either."""
    global _hand_over
    _hand_over = hand_over


def _on_stop_signals(act: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: act())


def _begin_to_stop(name: str, settings: Settings) -> None:
    _ready.clear()
    _on_stop_signals(lambda: os._exit(0))  # A second signal does not wait.
    threading.Thread(target=_stop, args=(name, settings), name="stop").start()


def _stop(name: str, settings: Settings) -> NoReturn:
    try:
        from seaway.runtime.processes import is_marked

        # The local cluster's services stop together, and keep their work for the next start.
        if _hand_over and not is_marked(os.getpid(), settings.home, name):
            threading.Timer(HAND_OVER_TIMEOUT_S, _give_up).start()
            _hand_over()
            _log.info("Handed its work over.")
    except Exception as error:
        _log.warning("Could not hand its work over, which others will take after a timeout: %r", error)
    finally:
        os._exit(0)


def _give_up() -> None:
    _log.warning("Stopping, though nobody took its work within %d s.", HAND_OVER_TIMEOUT_S)
    os._exit(0)


def announce_ready() -> None:
    _log.info("Ready.")
    _ready.set()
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
