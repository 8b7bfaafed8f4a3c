"""What waits in the home for a checkpoint: files of rows, and orders that say what to do with them."""

import contextlib
import shutil
import uuid
from collections.abc import Collection, Iterator
from enum import IntEnum
from pathlib import Path

from seaway import durable_files
from seaway.connectors.protocols import Writer
from seaway.errors import NeedsOperator, Transient
from seaway.failpoints import Point, failpoint
from seaway.model.base import Record
from seaway.model.progress import StagedFile
from seaway.model.tables import TableSchema
from seaway.settings import Settings

_COMMITTED = "committed"


class Action(IntEnum):
    """A staged row's last column. Higher numbers count through its order's `partials`."""

    INSERT = 0
    UPDATE = 1
    DELETE = 2


class Partial(Record):
    """An update that left values out. Its row is followed by the columns of its old key."""

    left_out: tuple[str, ...]
    moves: bool


class Order(Record):
    table: TableSchema
    files: tuple[str, ...]
    is_load: bool = False
    horizon: str = ""
    truncates: bool = False  # Before the rows.
    partials: tuple[Partial, ...] = ()
    exact: bool = True  # An update must find its row.


class Stage:
    def __init__(self, settings: Settings, writer: Writer) -> None:
        self._folder, self._epoch = settings.home / "jdbc" / "staged" / writer.pipeline, writer.epoch

    def new_file(self, kind: str) -> Path:
        durable_files.make_folder(self._folder)
        return self._folder / f"{self._epoch}-{uuid.uuid4().hex}.{kind}"

    def place(self, order: Order) -> StagedFile:
        with file_errors():
            path = self.new_file("order")
            with failpoint(Point.JDBC_ORDER, self._folder.name):
                durable_files.write_atomically(path, order.model_dump_json().encode())
        return StagedFile(staged=str(path), published=order.table.full_name)

    def read(self, file: StagedFile) -> Order:
        with file_errors():
            path = Path(file.staged)
            order = Order.model_validate_json(path.read_bytes()) if path.exists() else None
            if order is None or not all(Path(rows).exists() for rows in order.files):
                raise NeedsOperator(
                    f"Rows that were staged in {self._folder} are gone.",
                    "Delete the job and run it again. Every worker needs the same SEAWAY_HOME.",
                )
        return order

    def has_committed(self, checkpoint: int) -> bool:
        """Saves opening a database that its owner may be using again. The target's receipt is the truth."""
        with file_errors():
            path = self._folder / _COMMITTED
            return path.exists() and int(path.read_text()) >= checkpoint

    def clear_committed(self, checkpoint: int, files: Collection[StagedFile]) -> None:
        with file_errors():
            with failpoint(Point.JDBC_RECEIPT, self._folder.name):
                durable_files.write_atomically(self._folder / _COMMITTED, str(checkpoint).encode())
            for order in (Path(file.staged) for file in files if Path(file.staged).exists()):
                for path in (*Order.model_validate_json(order.read_bytes()).files, str(order)):
                    Path(path).unlink(missing_ok=True)

    def clear_unlisted(self, keep: Collection[StagedFile]) -> None:
        kept = {Path(file.staged) for file in keep}
        with file_errors():
            for path in self._folder.glob("[0-9]*-*"):
                if int(path.name.partition("-")[0]) <= self._epoch and path not in kept:
                    path.unlink(missing_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


@contextlib.contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Transient(f"Rows cannot be staged: {error}.", "Check the space and permissions of SEAWAY_HOME.") from None
