"""Does in the background what no checkpoint has to wait for."""

import logging
import threading
import time
from collections.abc import Callable

from seaway.errors import Transient
from seaway.process import start_vital_thread

_MAX_TASKS = 100_000
_REST_S, _REST_AFTER_FAILURE_S = 0.2, 2.0
_REST_PER_CPU_S = 49  # So that it takes a fiftieth of a core at most.
_log = logging.getLogger(__name__)


class Executor:
    """Keeps only the newest task under each key, and tries it until it works. One that fails holds up no other."""

    def __init__(self, name: str, fix: str, max_tasks: int = _MAX_TASKS) -> None:
        self._name, self._fix, self._max_tasks = name, fix, max_tasks
        self._tasks: dict[str, Callable[[], None]] = {}
        self._lock, self._has_work = threading.Lock(), threading.Event()
        self.failures = self.dropped = 0
        start_vital_thread(name, self._run)

    @property
    def queue_size(self) -> int:
        """With the task that is under way."""
        return len(self._tasks)

    def submit(self, key: str, task: Callable[[], None]) -> None:
        """Never waits. A full queue drops the task, for which a later one or a restart makes up."""
        with self._lock:
            if key in self._tasks or len(self._tasks) < self._max_tasks:
                self._tasks[key] = task
            else:
                self.dropped += 1
        self._has_work.set()

    def _run(self) -> None:
        error = None
        while self._has_work.wait():
            self._has_work.clear()
            started = time.thread_time()
            earlier, error = error, self._try_all()
            if error:
                self._has_work.set()
                if not earlier:
                    cause = error.cause if isinstance(error, Transient) else str(error)
                    _log.warning("%s is put off: %s. %s", self._name, cause.rstrip("."), self._fix)
            elif earlier:
                _log.info("%s works again.", self._name)
            rest_s = _REST_AFTER_FAILURE_S if error else _REST_S
            time.sleep(max(rest_s, _REST_PER_CPU_S * (time.thread_time() - started)))

    def _try_all(self) -> Exception | None:
        last_error = None
        with self._lock:
            keys = list(self._tasks)
        for key in keys:
            task = self._tasks[key]
            try:
                task()
            except (OSError, Transient) as error:
                last_error = error
                self.failures += 1
                continue
            with self._lock:
                if self._tasks[key] is task:
                    del self._tasks[key]
        return last_error
