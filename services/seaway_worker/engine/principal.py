"""Both ends of the line on which a task has its worker call `delegated` functions. It is encrypted, for secrets."""

import hashlib
import logging
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pyspark import SparkFiles, TaskContext

from seaway import delegation
from seaway.errors import SeawayError, Transient
from seaway.settings import Settings
from seaway_worker.engine.desk import DeskAddress, open_desk
from seaway_worker.engine.lending import borrow_from

_NONCE_BYTES = 12
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Principal:
    """Travels with each task."""

    desk: DeskAddress
    permits: DeskAddress
    is_remote: bool

    def adopt(self) -> None:
        """The first thing that a task does."""
        delegation.work_for(self)
        borrow_from(self.permits, _end_process)

    def adopt_once(self) -> None:
        """Spark repeats some tasks whatever it is told, such as a pre-empted executor's. The first may still run."""
        if (task := TaskContext.get()) and task.attemptNumber():
            raise RuntimeError("This task is not repeated. Its pipeline tries again by itself.")
        self.adopt()

    def scratch(self) -> Path:
        return Path(SparkFiles.getRootDirectory()).absolute()

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            with self.desk.connect() as worker:
                _send(worker, self.desk, (function, arguments))
                result, error = _receive(worker, self.desk)
        except (OSError, EOFError):
            raise Transient("A Spark task cannot reach its worker.", "If it lasts, check spark.driver.host.") from None
        if error:
            raise error
        return result


def answer_tasks(host: str, settings: Settings) -> DeskAddress:
    def serve(task: Connection) -> None:
        function, arguments = _receive(task, desk)
        answer: tuple[Any, Exception | None]
        try:
            answer = function(*(settings if isinstance(given, Settings) else given for given in arguments)), None
        except (SeawayError, OSError) as error:
            answer = None, error
        except Exception:
            _log.exception("A call for a task failed.")
            answer = None, Transient("A call for a Spark task failed.", "If it lasts, see the worker's log.")
        _send(task, desk, answer)

    desk = open_desk(host, serve)
    return desk


def _end_process() -> None:
    """The worker has given this process up, and lent its connections to others."""
    os._exit(1)


def _send(line: Connection, desk: DeskAddress, value: object) -> None:
    nonce = os.urandom(_NONCE_BYTES)
    line.send_bytes(nonce + _cipher(desk).encrypt(nonce, pickle.dumps(value), None))


def _receive(line: Connection, desk: DeskAddress) -> Any:
    sealed = line.recv_bytes()
    return pickle.loads(_cipher(desk).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))


def _cipher(desk: DeskAddress) -> AESGCM:
    return AESGCM(hashlib.sha256(b"calls" + desk.key).digest())
