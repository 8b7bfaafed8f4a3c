"""Reads a server's binary log into frames and decodes them, as capture and a worker do, without Kafka."""

import time

import pytest

from seaway.cache.frames import assemble, to_records
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.mysql import catalog
from seaway.connectors.mysql.binlog import positions
from seaway.connectors.mysql.binlog.decoder import decode_frames
from seaway.connectors.mysql.binlog.log import MySqlLog
from seaway.connectors.mysql.server import Server, ServerOptions
from seaway.model.frames import Frame, FrameKind
from seaway.settings import Settings
from tests.support.mysql import ThrowawayMySql
from tests.support.waiting import wait_for

KINDS = ["mysql", pytest.param("mysql with gtids", marks=pytest.mark.slow), "mariadb"]


def own_server(kind):
    """For tests that purge or reset its log."""
    flavour, _, gtids = kind.partition(" ")
    options = {"gtid_mode": "ON", "enforce_gtid_consistency": "ON"} if gtids else {}
    return ThrowawayMySql(Settings.load(), flavour, options)


def has_gtids(server):
    return server.flavour == "mariadb" or "gtid_mode" in server.options


def purge(database):
    def only_newest_is_left():
        *older, newest = (row[0] for row in database.rows("SHOW BINARY LOGS"))
        database.run(f"PURGE BINARY LOGS TO '{newest}'")
        return not older

    wait_for(only_newest_is_left)


def prepare(database, name, *statements):
    with database.session() as session:
        for statement in (f"XA START {name}", *statements, f"XA END {name}", f"XA PREPARE {name}"):
            session.execute(statement)
        session.execute("SELECT CONNECTION_ID()")
        (number,) = session.fetchone()
    wait_for(lambda: not database.rows("SELECT 1 FROM information_schema.processlist WHERE id = %s", number))


class Following:
    """Stands for a source that follows these tables of one database, or all of them."""

    def __init__(self, database, names=()):
        self._database, self._names = database, names

    def matching(self, tables):
        return [t for t in tables if t.database == self._database and (not self._names or t.name in self._names)]


def source_server(url):
    return Server(ServerOptions.model_validate({"url": url}), Settings.load(), "source", whole=True)


def present(database):
    with source_server(database.url).borrow() as connection:
        return positions.present(connection)


class Binlog:
    """The log of a MySqlDatabase from now on. `url` is another way to its server, such as a proxy."""

    def __init__(self, database, *names, url=None, start=None, server_id=None):
        self.database, self._replica_id = database, server_id
        self.sources = [Following(database.name, names)]
        self.server = source_server(url or database.url)
        self.log = MySqlLog(self.server, start, server_id)
        self.server_id, self.position = self.log.create(5)
        self.restart()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.log.close()

    def restart(self):
        """As a new capture does, from the last position that was stored."""
        self.log.close()
        self.log = MySqlLog(self.server, None, self._replica_id)
        self.log.tail(self.server_id, self.position)
        self.log.serve(self.sources)

    def present(self):
        return present(self.database)

    def table(self, name):
        """As it is now."""
        with source_server(self.database.url).borrow() as connection:
            return catalog.described(connection, self.database.name, name)

    def poll(self):
        frames = [self._frame(packet) for packet in self.log.poll()]
        self.position = self.log.idle_position() or self.position
        return frames

    def frames(self, timeout_s=60):
        """All that was committed since the last call."""
        horizon, frames, deadline = self.present(), [], time.monotonic() + timeout_s
        while self.position.open_transaction or not positions.has_reached(self.position.boundary, horizon):
            assert time.monotonic() < deadline, f"{self.position} has not reached {horizon}"
            frames += self.poll()
        return frames

    def items(self, table, cut=None):
        """The table's new batches, changes of schema and faults."""
        return decoded(self.frames(), table, cut)

    def changes(self, table):
        return changes_in(self.items(table))

    def _frame(self, packet):
        frame = Frame(
            kind=FrameKind.DATA,
            topic_id="topic",
            log_id="log",
            server_id=self.server_id,
            sequence=0,
            previous=self.position,
            position=packet.position,
            commit_time_ms=packet.commit_time_ms,
            schemas=packet.schemas,
        )
        self.position = packet.position
        (stored,) = assemble(enumerate(to_records(frame, packet.payload)))
        return stored.frame


def decoded(frames, table, cut=None, stops_at=None):
    return [item for _, item in decode_frames(frames, {table.id: table}, {table.id: cut} if cut else {}, stops_at)]


def changes_in(items):
    """Each change as its operation's name and its new row; for a delete, the old one."""
    found = []
    for batch in items:
        assert isinstance(batch, ChangeBatch), batch
        before, after = (
            list(zip(*(values.to_pylist() for values in side.values()), strict=True))
            for side in (batch.before, batch.after)
        )
        for row, op in enumerate(map(Op, batch.ops)):
            found.append((op.name.lower(), *(() if op is Op.TRUNCATE else (before if op is Op.DELETE else after)[row])))
    return found
