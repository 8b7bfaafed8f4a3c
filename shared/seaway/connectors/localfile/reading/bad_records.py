"""The records that one split sets aside, as JSON lines."""

import json
import uuid
from pathlib import Path
from typing import BinaryIO, Self

from seaway.disks.local import LOCAL
from seaway.formats.request import BadRecord


class BadRecords:
    """Nothing is seen of them until `publish`."""

    def __init__(self, path: Path) -> None:
        self._path, self._draft, self.count = path, path.with_name(f".{uuid.uuid4().hex}"), 0
        self._stream: BinaryIO | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stream:
            LOCAL.remove(self._draft)
            self._stream.close()

    def add(self, bad: BadRecord) -> None:
        self._stream = self._stream or LOCAL.create(self._draft)
        entry = {"file": bad.file, "line": bad.line, "reason": bad.reason, "record": bad.record}
        self._stream.write(json.dumps(entry, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
        self.count += 1

    def publish(self) -> None:
        """Replaces those of an earlier attempt, also if there are none now."""
        if self._stream:
            self._stream.close()
            LOCAL.rename(self._draft, self._path)
            LOCAL.sync(self._path.parent)
        else:
            LOCAL.remove(self._path)
