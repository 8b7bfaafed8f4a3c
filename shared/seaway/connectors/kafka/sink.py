"""The `Kafka` sink: each split, and each step of a stream, is one Kafka transaction with its place in the ledger."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from seaway.connectors.kafka.brokers import TIMEOUT_S, Brokers, clients
from seaway.connectors.kafka.ledger import Ledger, ledger_topic
from seaway.connectors.kafka.options import COMPATIBLE, ENVELOPES, KafkaSinkOptions
from seaway.connectors.kafka.topics import Topics, topic_column, topic_of
from seaway.connectors.protocols import Alteration, ChangeWriter, Rows, TargetTraits, Writer, Written
from seaway.errors import BadInput, Transient
from seaway.failpoints import Point
from seaway.jobs.placeholders import fill_columns
from seaway.model.base import digest
from seaway.model.progress import Cursor, Phase, PipelineState, Split, TableState
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.kafka.sending import Sender
    from seaway.verify.protocols import Comparable

_WHOLE_BELOW_BYTES = 256 << 20  # A transaction may take 15 minutes.
_RELEASED_KEPT_S = 7 * 86_400
_CONTROL, _CHANGES = "control", "changes"
_control_locks = [threading.Lock() for _ in range(64)]


class KafkaSink:
    options_model = KafkaSinkOptions
    dialect = ""

    def __init__(self, options: KafkaSinkOptions, settings: Settings) -> None:
        self._options, self._settings, self._brokers = options, settings, Brokers(options, settings)
        self._topics = Topics(self._brokers, options)
        self._senders: dict[tuple[str, str], Sender] = {}
        self.marks_unchanged = options.format == COMPATIBLE

    def destination(self, table: TableSchema) -> str:
        return table.path  # Tables that share a topic keep their own columns.

    def key_for(self, table: TableSchema) -> tuple[str, ...]:
        return fill_columns(self._options.key_fields, table) or table.key

    def check(self, writer: Writer, tables: Sequence[TableSchema], origins: Collection[str]) -> None:
        options = self._options
        names = sorted({topic_of(options, table) for table in tables if not topic_column(options, table)})
        for table in tables:
            if table.changelog and options.format not in ENVELOPES and not (table.key and options.tombstones):
                raise BadInput(
                    f"In the format {options.format}, only a key and tombstones can tell deletes of {table.full_name}.",
                    "Use debezium_json, or make every change an insert with RowKindExtractor.",
                )
            if table.changelog and options.assign_partitions:
                raise BadInput("assign_partitions would mix up the order of a row's changes.", "Take it out.")
            self._sender(table).check()
        if read := [name for name in names if f"{self._brokers.endpoint}/{name}" in origins]:
            raise BadInput(f"The job would write to {read[0]}, which it reads.", "Choose another topic.")
        self._topics.check(names, ledger_topic(options, writer))
        producer = self._brokers.producer({}, {"transactional.id": (own := f"{options.transaction_prefix}-check")})
        with contextlib.suppress(Transient), self._brokers.errors(f"the transactional id {own}"):
            producer.init_transactions(TIMEOUT_S)  # Another job's check may come between.

    def claim(self, writer: Writer) -> PipelineState:
        self._topics.ready(ledger_topic(self._options, writer), is_ledger=True)
        with _lock_of(writer), self._ledger(writer, _CONTROL) as ledger:
            ledger.claim()
            tables = {name: TableState.model_validate(state) for name, state in ledger.under("table/").items()}
            for name, state in tables.items():
                if splits := ledger.under(f"split/{name}/").values():
                    tables[name] = state.but(rows_copied=sum(split["rows"] or 0 for split in splits))
            return PipelineState(cursor=_cursor(ledger), tables=tables)

    def prepare(self, writer: Writer, table: TableSchema, generation: int) -> TargetTraits:
        if not topic_column(self._options, table):
            self._topics.ready(topic_of(self._options, table))
        with _lock_of(writer), self._ledger(writer, _CONTROL) as ledger:
            if not ledger.everyones:
                ledger.catch_up()
            cursor = None if writer.follows else ledger.everyones.get(_increment_key(writer, table))
        return TargetTraits(
            emptiable=False, resumable=bool(table.key), cursor=cursor, whole_below_bytes=_WHOLE_BELOW_BYTES
        )

    def save(self, writer: Writer, cursor: Cursor | None, tables: Mapping[str, TableState]) -> None:
        with self._control(writer) as ledger, ledger.transaction():
            ledger.commit(Point.KAFKA_SAVE, _records(ledger, cursor, tables))

    def begin_load(self, writer: Writer, table: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        with self._control(writer) as ledger:
            records = _records(ledger, None, {table.id: state}) | _without_splits(ledger, table)
            for split in splits:
                records[ledger.key(f"split/{table.id}/{split.number}")] = {"split": split.model_dump(), "rows": None}
            with ledger.transaction() as producer:
                if state.generation > 1 and not state.lacks_rows:
                    self._sender(table).start_over(producer)
                ledger.commit(Point.KAFKA_BEGIN_LOAD, records)

    def unfinished_splits(self, writer: Writer, table: TableSchema) -> list[Split]:
        with self._control(writer) as ledger:
            ledger.catch_up()
            splits = ledger.under(f"split/{table.id}/").values()
            return sorted((Split(**s["split"]) for s in splits if s["rows"] is None), key=lambda split: split.number)

    def load_split(
        self, writer: Writer, table: TableSchema, state: TableState, split: Split, rows: Rows, start: Cursor | None
    ) -> Written:
        name, sender = f"split/{table.id}/{split.number}", self._sender(table)
        with self._ledger(writer, "splits") as ledger:
            ledger.take(f"{table.id}-{split.number}")
            record = ledger.get(name)
            if not record or (ledger.get(f"table/{table.id}") or {}).get("load_id") != state.load_id:
                raise Transient(f"The copy of {table.full_name} has started over.")
            count, replaced = record["rows"] or 0, 0
            with ledger.transaction() as producer:
                for batch in rows.batches() if record["rows"] is None else ():
                    count, replaced = count + batch.num_rows, replaced + sender.send_rows(producer, batch, start)
                ledger.commit(Point.KAFKA_SPLIT, {ledger.key(name): record | {"rows": count}}, leaves=True)
        return Written(count, replaced={table.id: replaced} if replaced else {})

    def finish_load(self, writer: Writer, table: TableSchema, state: TableState) -> None:
        with self._control(writer) as ledger, ledger.transaction():
            records = _records(ledger, None, {table.id: state}) | _without_splits(ledger, table)
            if state.phase is Phase.DONE and state.horizon:
                records[_increment_key(writer, table)] = state.horizon
            ledger.commit(Point.KAFKA_FINISH_LOAD, records)

    @contextlib.contextmanager
    def open_changes(self, writer: Writer, stored: Cursor, patience_s: float) -> Iterator[ChangeWriter]:
        with self._ledger(writer, _CHANGES) as ledger:
            if not ledger.holds(_CHANGES) or _cursor(ledger) != stored:
                ledger.take(_CHANGES)
            if _cursor(ledger) != stored:
                raise Transient("The position in the sink's ledger is not the one that this step starts from.")
            with ledger.transaction() as producer:
                yield _Changes(self, ledger, producer)

    def alter(self, writer: Writer, alteration: Alteration, state: TableState) -> None:
        """Later messages simply have the new columns."""
        with self._control(writer) as ledger, ledger.transaction():
            records = {ledger.key(f"table/{alteration.before.id}"): None}
            ledger.commit(Point.KAFKA_SAVE, records | _records(ledger, None, {alteration.after.id: state}))

    def comparable(self, writer: Writer, table: TableSchema) -> Comparable:
        from seaway.connectors.kafka.comparable import comparable

        return comparable(self._brokers, self._options, self._settings, writer, table)

    def drop(self, writer: Writer, table: TableSchema) -> None:
        """The topic stays: consumers may not have read it all."""

    def release(self, writer: Writer) -> None:
        """The state stays a while, in case the job's end has not been recorded."""
        self._topics.ready(ledger_topic(self._options, writer), is_ledger=True)
        with _lock_of(writer), self._ledger(writer, _CONTROL) as ledger:
            ledger.claim()
            ledger.take(_CONTROL)
            ends = {key.partition(" ")[0]: at for key, at in ledger.everyones.items() if key.endswith(" released")}
            old = {pipeline for pipeline, at in ends.items() if at < time.time() - _RELEASED_KEPT_S}
            records = {key: None for key in ledger.everyones if key.partition(" ")[0] in old}
            with ledger.transaction():
                ledger.commit(Point.KAFKA_SAVE, records | {ledger.key("released"): time.time()}, leaves=True)

    def _sender(self, table: TableSchema) -> Sender:
        from seaway.connectors.kafka.sending import Sender

        known = self._senders.get((table.id, table.version))
        if known is None or known.table != table:
            known = self._senders[table.id, table.version] = Sender(self._options, self._settings, self._topics, table)
        return known

    def _ledger(self, writer: Writer, use: str) -> AbstractContextManager[Ledger]:
        place = f"{self._brokers.endpoint} {ledger_topic(self._options, writer)} {writer.pipeline} {use}"
        connect = functools.partial(Ledger, self._brokers, self._options, writer)
        return clients.borrow(place, f"{self._brokers.login} {writer.epoch}", connect)

    @contextlib.contextmanager
    def _control(self, writer: Writer) -> Iterator[Ledger]:
        """The driver's writes share one transactional id, so they take turns."""
        with _lock_of(writer), self._ledger(writer, _CONTROL) as ledger:
            if not ledger.holds(_CONTROL):
                ledger.take(_CONTROL)
            yield ledger


class _Changes:
    def __init__(self, sink: KafkaSink, ledger: Ledger, producer: Any) -> None:
        self._sink, self._ledger, self._producer = sink, ledger, producer
        self._replaced: dict[str, int] = {}

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        if replaced := self._sink._sender(table).send_changes(self._producer, changes):
            self._replaced[table.id] = self._replaced.get(table.id, 0) + replaced

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        self._ledger.commit(Point.KAFKA_CHANGES, _records(self._ledger, cursor, tables))
        return Written(0, replaced=self._replaced)


def _lock_of(writer: Writer) -> threading.Lock:
    return _control_locks[hash(writer.pipeline) % len(_control_locks)]


def _cursor(ledger: Ledger) -> Cursor | None:
    return Cursor(**found) if (found := ledger.get("cursor")) else None


def _records(ledger: Ledger, cursor: Cursor | None, tables: Mapping[str, TableState]) -> dict[str, Any]:
    records = {ledger.key(f"table/{name}"): state.model_dump(mode="json") for name, state in tables.items()}
    return records | ({ledger.key("cursor"): cursor.model_dump()} if cursor else {})


def _without_splits(ledger: Ledger, table: TableSchema) -> dict[str, Any]:
    return {ledger.key(f"split/{table.id}/{number}"): None for number in ledger.under(f"split/{table.id}/")}


def _increment_key(writer: Writer, table: TableSchema) -> str:
    """It outlasts the pipeline."""
    return f"increment {digest(writer.endpoint, table.id)}"
