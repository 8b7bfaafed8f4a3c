"""Storage in a database table with a row for each object. A dialect supplies the statements that differ."""

import contextlib
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from seaway.errors import BadInput
from seaway.storage.stores import as_transient, refuse_unknown

_DEADLINE_S = 60


class Session(Protocol):
    def run(self, statements: str) -> int: ...

    def rows(self, statements: str) -> list[Any]: ...

    def deadline(self, seconds: float) -> contextlib.AbstractContextManager[None]: ...

    def close(self) -> None: ...


class TableStore(ABC):
    """Paths compare as bytes, so a folder is a range of the primary key."""

    table: str  # Quoted.

    def __init__(self, options: Mapping[str, str]) -> None:
        refuse_unknown(options, "namespace", "user", "password")
        self._namespace = options.get("namespace", "seaway").strip("/")
        if not re.fullmatch(r"[\w./-]{1,200}", self._namespace, re.ASCII):
            raise BadInput("The checkpoint storage's namespace is not valid.", "Use up to 200 letters, digits and ./-_")
        self._session: Session | None = None
        self._lock = threading.Lock()

    @abstractmethod
    def connect(self) -> Session: ...

    @abstractmethod
    def create(self, session: Session) -> None:
        """Needs no privilege if the table exists."""

    @abstractmethod
    def literal(self, text: str) -> str: ...

    @abstractmethod
    def upsert(self, path: str, contents: bytes) -> str:
        """`path` is a literal."""

    @abstractmethod
    def name_from(self, place: int) -> str:
        """The part of `path` from that character to the next slash, as text."""

    def write(self, path: str, contents: bytes) -> None:
        with self._connected() as session:
            session.run(self.upsert(self._path(path), contents))

    def read(self, path: str) -> bytes | None:
        with self._connected() as session:
            rows = session.rows(f"SELECT contents FROM {self.table} WHERE path = {self._path(path)}")
        return bytes(rows[0][0]) if rows else None

    def children(self, folder: str) -> list[str]:
        name = self.name_from(len(f"{self._namespace}/{folder}/") + 1)
        with self._connected() as session:
            rows = session.rows(f"SELECT DISTINCT {name} FROM {self.table} WHERE {self._below(folder)}")
        return [found for (found,) in rows]

    def remove(self, folder: str) -> None:
        with self._connected() as session:
            session.run(f"DELETE FROM {self.table} WHERE {self._below(folder)}")

    def _path(self, path: str) -> str:
        return self.literal(f"{self._namespace}/{path}")

    def _below(self, folder: str) -> str:
        return f"path > {self._path(folder + '/')} AND path < {self._path(folder + '0')}"  # "0" follows "/".

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Session]:
        with self._lock, as_transient():
            session, self._session = self._session, None
            is_new, session = session is None, session or self.connect()
            try:
                with session.deadline(_DEADLINE_S):
                    if is_new:
                        self.create(session)
                    yield session
            except BaseException:
                session.close()
                raise
            self._session = session
