"""What capture keeps of a transaction until it knows the outcome."""

import marshal
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from seaway.errors import Transient

# Its ordinal, which counts those of unwanted tables too; its table map, or none for a statement; its bytes.
Entry = tuple[int, bytes, bytes]
MEMORY_BYTES = 16 << 20


class Passage(NamedTuple):
    """A place between transactions."""

    file: str
    offset: int
    file_time: int  # Tells a file from a later one of the same name.
    earlier_gtids: bytes | None = None  # At a file's start: all GTIDs before it, encoded.


class Transaction:
    # Few transactions need any of these, and each assignment counts.
    alters = False
    prepared = b""  # The name of the XA transaction that this one prepares...
    commits = b""  # ... or commits,
    abandons = b""  # ... or rolls back.
    _spool: IO[bytes] | None = None
    _savepoints: dict[str, int] | None = None
    _undone: tuple[range, ...] = ()

    def __init__(self, start: bytes, origin: str, number: int, time_us: int, begun: bool = False) -> None:
        self.start = start  # Its first event.
        self.origin, self.number, self.time_us, self.begun = origin, number, time_us, begun
        self.entries: list[Entry] = []
        self.count = self.size = self.end = 0

    @property
    def is_spooled(self) -> bool:
        return self._spool is not None

    def spool(self) -> None:
        """Moves the entries so far out of memory."""
        try:
            self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115
            block = marshal.dumps(self.entries)
            self._spool.writelines((len(block).to_bytes(8), block))
            self._spool.flush()
        except OSError as error:
            raise Transient(
                f"Capture cannot keep a large transaction in a temporary file: {error.strerror}.",
                "Free space in its temporary folder, or set TMPDIR to another.",
            ) from None
        self.entries, self.size = [], 0

    def save(self, name: bytes) -> None:
        self._savepoints = self._savepoints or {}
        self._savepoints[_folded(name)] = self.count

    def roll_back_to(self, name: bytes) -> None:
        """A savepoint from before the transaction's first change may not be in the log."""
        count = (self._savepoints or {}).get(_folded(name), 0)
        self._undone += (range(count + 1, self.count + 1),)

    def roll_back(self) -> None:
        self._undone = (range(self.count + 1),)

    def discard(self) -> None:
        if self._spool:
            self._spool.close()
        self.entries, self.size, self._spool = [], 0, None

    def take_over(self, prepared: "Transaction") -> None:
        self.entries, self.size, self._spool = prepared.entries, prepared.size, prepared._spool
        self._undone = prepared._undone

    def kept(self) -> Iterable[Entry]:
        """Can be read once."""
        entries = self._spooled(self._spool) if self._spool else self.entries
        return self._not_undone(entries) if self._undone else entries

    def _not_undone(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Statements stay, since they may have written a table that cannot roll back."""
        undone = sorted(self._undone, key=lambda ordinals: -ordinals.start)
        for entry in entries:
            while undone and undone[-1].stop <= entry[0]:
                undone.pop()
            if not (entry[1] and undone and entry[0] in undone[-1]):
                yield entry

    def _spooled(self, spool: IO[bytes]) -> Iterator[Entry]:
        with spool:
            spool.seek(0)
            while size := int.from_bytes(spool.read(8)):
                yield from marshal.loads(spool.read(size))
        yield from self.entries


def _folded(savepoint: bytes) -> str:
    """The server ignores case and accents in these names, and quotes them as the session has it."""
    name = unicodedata.normalize("NFD", savepoint.decode(errors="replace").casefold())
    return "".join(letter for letter in name if letter not in '`"' and not unicodedata.combining(letter))
