"""XA transactions. The log has their rows where they are prepared, and only their name where they commit."""

import contextlib
from collections.abc import Generator, Iterator

from seaway.connectors.mysql.binlog import events, positions, stream
from seaway.connectors.mysql.binlog.choice import Choice
from seaway.connectors.mysql.binlog.reader import Reader
from seaway.connectors.mysql.binlog.transaction import MEMORY_BYTES, Transaction
from seaway.connectors.mysql.server import Server
from seaway.connectors.protocols import LogLost

_POLL_S = 0.05


class Prepared:
    """Holds what it has seen while that is little. Anything else is read from the server's files again."""

    def __init__(self, server: Server, choice: Choice) -> None:
        self._server, self._choice = server, choice
        self._starts: dict[bytes, tuple[str, int]] = {}
        self._held: dict[bytes, Transaction] = {}
        self._held_bytes = 0
        self._next_is_partial = False

    def forget_rows(self) -> None:
        """For when other tables are wanted."""
        self._held, self._held_bytes = {}, 0
        self._next_is_partial = True  # It may be half read.

    def hold(self, transaction: Transaction, file: str) -> None:
        name = transaction.prepared
        self.release(name)
        self._starts[name] = file, _start(transaction)
        is_partial, self._next_is_partial = self._next_is_partial, False
        if is_partial or transaction.is_spooled or self._held_bytes + transaction.size > MEMORY_BYTES:
            transaction.discard()
        else:
            self._held[name] = transaction
            self._held_bytes += transaction.size

    def release(self, name: bytes) -> Transaction | None:
        self._starts.pop(name, None)
        held = self._held.pop(name, None)
        self._held_bytes -= held.size if held else 0
        return held

    def complete(self, commit: Transaction, file: str) -> Iterator[None]:
        """Gives the commit its rows. Yields often, since a search can take long."""
        name = commit.commits
        if name not in self._starts:
            yield from self._search(name, file, commit.end)
        start, found = self._starts[name], self.release(name)
        if not found:
            with contextlib.closing(self._transactions(start, self._choice)) as transactions:
                for found in transactions:
                    if found:
                        break
                    yield
        if not found or found.prepared != name:
            raise LogLost(f"The XA transaction {name.decode()} is no longer at {start[0]}:{start[1]}.")
        commit.take_over(found)

    def _search(self, name: bytes, commit_file: str, commit_end: int) -> Iterator[None]:
        """Goes back file by file. Notes the others that wait there too, since their commits will follow."""
        with self._server.borrow() as connection, connection.deadline(stream.SILENCE_S):
            files = list(positions.log_files(connection))
        nothing, ended = Choice(self._server), set()
        for file in reversed(files[: files.index(commit_file) + 1] if commit_file in files else []):
            waiting: dict[bytes, tuple[str, int]] = {}
            ended_here = set()
            with contextlib.closing(self._transactions((file, positions.FIRST_OFFSET), nothing)) as transactions:
                for found in transactions:
                    if found is None:
                        yield
                    elif file == commit_file and found.end >= commit_end:
                        break
                    elif found.prepared:
                        waiting[found.prepared] = file, _start(found)
                    elif (over := found.commits or found.abandons) and not waiting.pop(over, None):
                        ended_here.add(over)
            self._starts = {key: start for key, start in waiting.items() if key not in ended} | self._starts
            ended |= ended_here
            if name in self._starts:
                return
            if name in ended:
                break
        raise LogLost(
            f"The XA transaction {name.decode()} has committed, but the binary log with its rows has been purged."
        )

    def _transactions(self, start: tuple[str, int], choice: Choice) -> Generator[Transaction | None, None, None]:
        """Those of one file, with None at each pause."""
        reader = Reader(choice)
        with contextlib.closing(stream.EventStream(self._server, start)) as source:
            while not source.ended:
                for found in reader.read(source.read(_POLL_S)):
                    if reader.file != start[0]:
                        return
                    if isinstance(found, Transaction):
                        yield found
                yield None


def _start(transaction: Transaction) -> int:
    _, _, _, size, end, _ = events.HEADER.unpack_from(transaction.start)
    return int(end - size)
