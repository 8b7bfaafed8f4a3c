"""Decoding binlog events on one core, against mysql-replication.

Seaway's time runs from compressed frames to columns of text. The peer's covers only the rows of events whose heads it
has already read.
"""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pymysqlreplication import BinLogStreamReader
from pymysqlreplication.row_event import DeleteRowsEvent, UpdateRowsEvent, WriteRowsEvent

from benchmarks.data import mysql_orders
from benchmarks.harness.figures import Result
from benchmarks.harness.meter import Run, timed
from benchmarks.harness.rig import Failed, Rig
from benchmarks.harness.turns import SEAWAY, compared, in_turns
from seaway.changes.batch import ChangeBatch
from seaway.model.frames import Frame
from tests.support.binlog import Binlog, decoded
from tests.support.mysql import MySqlDatabase, ThrowawayMySql
from tests.support.row_events import log_end

ROWS = 100_000
_PEER = "mysql-replication"
_BATCH_BYTES = 8 << 20
# Gives each row an event of its own, as an application does that writes one row at a time.
_ONE_BY_ONE = f"""CREATE PROCEDURE one_by_one(n INT, last INT) WHILE n <= last DO
    START TRANSACTION; INSERT INTO orders VALUES ({mysql_orders.ROW}); COMMIT; SET n = n + 1; END WHILE"""
_PARSERS: list[Any] = [int, int, int, Decimal, float, int, datetime.fromisoformat, date.fromisoformat, str, str]


def measure(rig: Rig, rounds: int, scale: float) -> list[Result]:
    # Without this metadata, the peer knows neither names nor character sets.
    with ThrowawayMySql(rig.settings, "mysql", {"binlog_row_metadata": "FULL"}) as server:
        database, rows = MySqlDatabase(server), int(ROWS * scale)
        database.run(mysql_orders.CREATE, _ONE_BY_ONE)
        writes = {
            "inserts": (mysql_orders.insert(1, rows), rows),
            "updates": ("UPDATE orders SET quantity = quantity + 1, paid = NOT paid", rows),
            "single inserts": (f"CALL one_by_one({rows + 1}, {rows + rows // 2})", rows // 2),
        }
        return [_compared(database, title, *write, rounds) for title, write in writes.items()]


def _compared(database: Any, title: str, statement: str, rows: int, rounds: int) -> Result:
    with Binlog(database, "orders") as binlog:
        start, table = log_end(database), binlog.table("orders")
        database.run(statement)
        batches = _batches(binlog.frames(timeout_s=600))

    def one_round() -> dict[str, Run]:
        events = _peer_events(database, *start)
        ours: list[ChangeBatch] = []
        theirs: list[dict[str, Any]] = []
        runs = {
            SEAWAY: timed(lambda: ours.extend(item for frames in batches for item in decoded(frames, table))),
            _PEER: timed(lambda: theirs.extend(row for event in events for row in event.rows)),
        }
        _check(ours, theirs, rows)
        return runs

    return compared(f"Binlog decoding, {title}", rows, "rows", in_turns(rounds, one_round), {_PEER: 20})


def _batches(frames: list[Frame]) -> list[list[Frame]]:
    batches: list[list[Frame]] = [[]]
    for frame in frames:
        if sum(earlier.raw_bytes for earlier in batches[-1]) >= _BATCH_BYTES:
            batches.append([])
        batches[-1].append(frame)
    return batches


def _peer_events(database: Any, file: str, offset: int) -> list[Any]:
    server = database.server
    reader = BinLogStreamReader(
        {"host": server.host, "port": server.port, "user": "root", "password": server.password},
        server_id=4242,
        resume_stream=True,
        log_file=file,
        log_pos=offset,
        only_schemas=[database.name],
        only_events=[WriteRowsEvent, UpdateRowsEvent, DeleteRowsEvent],
        enable_logging=False,
    )
    try:
        return list(reader)
    finally:
        reader.close()


def _check(ours: list[ChangeBatch], theirs: list[dict[str, Any]], rows: int) -> None:
    sides = {"before": "before_values", "after": "after_values"} if "after_values" in theirs[0] else {"after": "values"}
    for side, key in sides.items():
        for name, parse in zip(ours[0].after, _PARSERS, strict=True):
            texts = (text for batch in ours for text in getattr(batch, side)[name].to_pylist())
            found = [parse(text.removesuffix("+00")) for text in texts]
            if len(found) != rows or found != [row[key][name] for row in theirs]:
                raise Failed(f"Seaway and mysql-replication read orders.{name} differently.")
