"""Named points around every durable write, at which a test can make the process die, lose the answer, or wait.

They are off unless SEAWAY_FAILPOINTS names a folder. A file there with a point's name arms it once.
"""

import contextlib
import json
import logging
import os
import signal
import time
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from seaway.errors import Transient

VARIABLE = "SEAWAY_FAILPOINTS"
_LOOK_INTERVAL_S = 0.02
_OFF = contextlib.nullcontext()
_log = logging.getLogger(__name__)


class Mode(StrEnum):
    BEFORE = "before"  # The process is killed instead of writing.
    AFTER = "after"  # It is killed once it has written.
    LOST = "lost"  # It writes, and gets the error of a broken connection.
    HOLD = "hold"  # It waits before the write, until `<point>.held` is removed.


class Point(StrEnum):
    CONTROL_COMMIT = "control.commit"
    CONTROL_SEND = "control.send"

    SLOT_PUBLICATION = "slot.publication"
    SLOT_CREATE = "slot.create"
    SLOT_TRIGGER = "slot.trigger"
    SLOT_PUBLISH = "slot.publish"
    SLOT_UNPUBLISH = "slot.unpublish"
    SLOT_DROP = "slot.drop"
    SOURCE_CONFIRM = "source.confirm"

    CACHE_CREATE = "cache.create"
    CACHE_START = "cache.start"
    CACHE_APPEND = "cache.append"
    CACHE_MARK = "cache.mark"
    CACHE_TRIM = "cache.trim"
    CACHE_DELETE = "cache.delete"

    MANIFEST_WRITE = "manifest.write"
    MANIFEST_PRUNE = "manifest.prune"
    MANIFEST_REMOVE = "manifest.remove"

    ARCHIVE_WRITE = "archive.write"
    ARCHIVE_PRUNE = "archive.prune"
    ARCHIVE_RESTORED = "archive.restored"
    ARCHIVE_CLOSE = "archive.close"
    ARCHIVE_REMOVE = "archive.remove"

    POSTGRES_DATABASE = "postgres.database"
    POSTGRES_LEDGER = "postgres.ledger"
    POSTGRES_CLAIM = "postgres.claim"
    POSTGRES_SAVE = "postgres.save"
    POSTGRES_TYPES = "postgres.types"
    POSTGRES_PREPARE = "postgres.prepare"
    POSTGRES_BEGIN_LOAD = "postgres.begin_load"
    POSTGRES_SPLIT = "postgres.split"
    POSTGRES_FINISH_LOAD = "postgres.finish_load"
    POSTGRES_CHANGES = "postgres.changes"
    POSTGRES_ALTER = "postgres.alter"
    POSTGRES_DROP = "postgres.drop"
    POSTGRES_RELEASE = "postgres.release"
    POSTGRES_REPAIR = "postgres.repair"
    POSTGRES_COUNTER = "postgres.counter"

    # DDL commits by itself, so each statement has a point, apart from the ledger's record of it.
    MYSQL_LEDGER = "mysql.ledger"
    MYSQL_CLAIM = "mysql.claim"
    MYSQL_SAVE = "mysql.save"
    MYSQL_ANNOUNCE = "mysql.announce"
    MYSQL_CREATE_DDL = "mysql.create_ddl"
    MYSQL_PREPARE = "mysql.prepare"
    MYSQL_RESET = "mysql.reset"
    MYSQL_TRUNCATE_DDL = "mysql.truncate_ddl"
    MYSQL_BEGIN_LOAD = "mysql.begin_load"
    MYSQL_SPLIT = "mysql.split"
    MYSQL_MERGE = "mysql.merge"
    MYSQL_INDEX = "mysql.index"
    MYSQL_INDEX_DDL = "mysql.index_ddl"
    MYSQL_FINISH_LOAD = "mysql.finish_load"
    MYSQL_CHANGES = "mysql.changes"
    MYSQL_ALTER_DDL = "mysql.alter_ddl"
    MYSQL_FILL = "mysql.fill"
    MYSQL_UNMARK_DDL = "mysql.unmark_ddl"
    MYSQL_ALTER = "mysql.alter"
    MYSQL_DROP_DDL = "mysql.drop_ddl"
    MYSQL_DROP = "mysql.drop"
    MYSQL_RELEASE = "mysql.release"
    MYSQL_REPAIR = "mysql.repair"
    MYSQL_COUNTER = "mysql.counter"

    JDBC_PREPARE = "jdbc.prepare"
    JDBC_STAGE = "jdbc.stage"
    JDBC_ORDER = "jdbc.order"
    JDBC_COMMIT = "jdbc.commit"
    JDBC_RECEIPT = "jdbc.receipt"

    FILES_STAGE = "files.stage"
    FILES_FINISH_LOAD = "files.finish_load"
    FILES_PUBLISH = "files.publish"
    FILES_REMOVE = "files.remove"
    FILES_WORKBOOK = "files.workbook"
    FILES_RECEIPT = "files.receipt"

    KAFKA_SAVE = "kafka.save"
    KAFKA_BEGIN_LOAD = "kafka.begin_load"
    KAFKA_SPLIT = "kafka.split"
    KAFKA_FINISH_LOAD = "kafka.finish_load"
    KAFKA_CHANGES = "kafka.changes"

    ICEBERG_CREATE = "iceberg.create"
    ICEBERG_STAGE = "iceberg.stage"
    ICEBERG_COMMIT = "iceberg.commit"
    ICEBERG_TIDY = "iceberg.tidy"
    ICEBERG_ALTER = "iceberg.alter"

    HIVE_STAGE = "hive.stage"
    HIVE_PUBLISH = "hive.publish"
    HIVE_REGISTER = "hive.register"
    HIVE_RECEIPT = "hive.receipt"
    HIVE_ALTER = "hive.alter"

    PLUGIN_WRITE = "plugin.write"
    PLUGIN_CURSOR = "plugin.cursor"


def failpoint(point: Point, *about: object) -> contextlib.AbstractContextManager[None]:
    """Goes around one write. `about` lets a test choose among the writes that pass here; it holds no secret."""
    folder = os.environ.get(VARIABLE)
    return _watched(Path(folder), point, about) if folder else _OFF


@contextlib.contextmanager
def _watched(folder: Path, point: Point, about: tuple[object, ...]) -> Iterator[None]:
    armed, mode = folder / point, _take(folder, point, about)
    if mode is Mode.BEFORE:
        _fire(armed, mode)
    elif mode is Mode.HOLD:
        _beside(armed, "held").touch()
        _fire(armed, mode)
        while _beside(armed, "held").exists():
            time.sleep(_LOOK_INTERVAL_S)
    try:
        yield
    except Exception as error:
        if mode is Mode.HOLD:
            _note(armed, "outcome", f"refused: {error}")
        elif mode:  # Nothing was written, so it waits for the next write.
            _beside(armed, "taken").rename(armed)
        raise
    if mode is Mode.HOLD:
        _note(armed, "outcome", "written")
    elif mode:
        _fire(armed, mode)


def _take(folder: Path, point: Point, about: tuple[object, ...]) -> Mode | None:
    """The file holds a mode, and then words that must all occur in `about`. Only one process can rename it."""
    with contextlib.suppress(FileNotFoundError):
        mode, *words = (armed := folder / point).read_text().split() or [""]
        subject = " ".join(map(str, about))
        if mode and all(word in subject for word in words):  # An empty file is still being written.
            if mode not in tuple(Mode):
                _log.error("The failpoint %s has no mode %r. Write one of: %s.", point, mode, ", ".join(Mode))
                armed.rename(_beside(armed, "invalid"))
                return None
            armed.rename(_beside(armed, "taken"))
            return Mode(mode)
    return None


def _fire(armed: Path, mode: Mode) -> None:
    _log.warning("The failpoint %s fires: %s.", armed.name, mode)
    _note(armed, "fired", json.dumps({"mode": mode, "pid": os.getpid()}))
    if mode is Mode.LOST:
        raise Transient(f"The answer to a write was lost (failpoint {armed.name}).")
    if mode is not Mode.HOLD:
        os.kill(os.getpid(), signal.SIGKILL)


def _note(armed: Path, kind: str, text: str) -> None:
    (draft := _beside(armed, "draft")).write_text(text)
    draft.replace(_beside(armed, kind))


def _beside(armed: Path, kind: str) -> Path:
    return armed.with_name(f"{armed.name}.{kind}")
