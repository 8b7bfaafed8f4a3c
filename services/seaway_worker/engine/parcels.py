"""Spares a pipeline with many tables from sending its plan and their states with every step."""

import functools
import pickle
import uuid
import weakref
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar, cast

from seaway_worker.engine.desk import DeskAddress, open_desk

_FEW_TABLES = 8
_KEPT = 16

T = TypeVar("T")


class _Parcel:
    """Arrives in a task as its contents."""

    def __init__(self, desk: DeskAddress, contents: object) -> None:
        self.desk, self.token, self.contents = desk, uuid.uuid4().hex, contents

    @functools.cached_property
    def pickled(self) -> bytes:
        return pickle.dumps(self.contents)

    def __reduce__(self) -> tuple[Any, ...]:
        return _fetch, (self.desk, self.token)


class Post:
    def __init__(self, host: str) -> None:
        self._parcels: weakref.WeakValueDictionary[str, _Parcel] = weakref.WeakValueDictionary()
        self._desk = open_desk(host, self._serve)

    def pack(self, contents: object) -> _Parcel:
        parcel = _Parcel(self._desk, contents)
        self._parcels[parcel.token] = parcel
        return parcel

    def _serve(self, task: Connection) -> None:
        if parcel := self._parcels.get(task.recv()):
            task.send_bytes(parcel.pickled)


class Sender(Generic[T]):
    """For one value that seldom changes."""

    def __init__(self, post: Post) -> None:
        self._post = post
        self._last: _Parcel | None = None

    def wrap(self, value: T, tables: int) -> T:
        """The result is good only for being pickled. A task must not change what it gets."""
        if tables <= _FEW_TABLES:
            return value
        if self._last is None or (self._last.contents is not value and self._last.contents != value):
            self._last = self._post.pack(value)
        return cast(T, self._last)


@functools.lru_cache(_KEPT)
def _fetch(desk: DeskAddress, token: str) -> object:
    with desk.connect() as driver:
        driver.send(token)
        return driver.recv()
