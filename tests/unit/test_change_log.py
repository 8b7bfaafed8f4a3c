"""From pgoutput messages through packets, frames and fragments to change batches."""

import hmac
import random
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pytest

from seaway.cache import frames as cache
from seaway.changes.batch import Op
from seaway.connectors.postgres.details import Evidence
from seaway.connectors.postgres.sql import lsn_number, lsn_text
from seaway.connectors.postgres.wal.cuts import extended, seen_by
from seaway.connectors.postgres.wal.ddl_messages import PREFIX
from seaway.connectors.postgres.wal.decoder import decode_frames
from seaway.connectors.postgres.wal.packer import Packer
from seaway.connectors.protocols import LogLost
from seaway.errors import NeedsOperator, TableFault
from seaway.model.frames import Frame, FrameKind, LogPosition
from seaway.model.progress import Cursor
from tests.unit import pgoutput as pg
from tests.unit.pgoutput import UNCHANGED, Change
from tests.unit.samples import awkward_text, awkward_value, table

ORDERS = table("orders", ["id", "note", "body"], ["id"], oid=16_400)
LINES = table("Lines é", ["text", "order", "n"], ["order", "n"], oid=4_000_000_000)
AUDIT = table("audit", ["who", "what"], oid=0x42434954, full_images=True)  # Its id reads as message kinds.
USERS = table("users", ["name", "id"], ["id"], oid=1, full_images=True)
PARTITION = 77
TABLES = [t.but(details=Evidence(links={PARTITION: "1"}).text) for t in (ORDERS, LINES, AUDIT, USERS)]
START = LogPosition(boundary="0/FFFFF000")  # Close enough to a carry into the high half.
CURSOR = Cursor(topic_id="topic", log_id="log", offset=0, sequence=0, position=START.boundary)
NO_CATALOG = None  # Only a change of schema needs one.
KEY = bytes(range(64))
ROW = {"id": "1", "note": "a", "body": None}
MICROSECONDS_1970_TO_2000 = 10_957 * 86_400 * 10**6


@dataclass
class Transaction:
    lsn: int
    xid: int
    time_us: int
    steps: list = field(default_factory=list)  # Each is a message, the tables it touches and the change it means.


def random_step(rng):
    op = rng.choices(list(Op), [4, 6, 2, 1])[0]
    if op is Op.TRUNCATE:
        chosen = rng.sample(TABLES, rng.randint(1, 3))
        return pg.truncate(chosen), chosen, Change(op)
    t = rng.choice(TABLES)
    old, new = ({c.name: (awkward_text if c.name in t.key else awkward_value)(rng) for c in t.columns} for _ in "12")
    before = old if t.full_images else {name: old[name] for name in t.key}
    if op is Op.INSERT:
        return pg.insert(t, new), [t], Change(op, after=new)
    if op is Op.DELETE:
        return pg.delete(t, old), [t], Change(op, before=before)
    new |= {name: old[name] for name in t.key if rng.random() < 0.6}
    new |= {name: UNCHANGED for name in new if old[name] is not None and rng.random() < 0.2}
    after = {name: before.get(name, UNCHANGED) if value is UNCHANGED else value for name, value in new.items()}
    return pg.update(t, old, new), [t], Change(op, before, after)


def random_log(rng):
    log, lsn = [], lsn_number(START.boundary)
    for _ in range(rng.randint(2, 8)):
        lsn += rng.randint(100, 2000)
        steps = [random_step(rng) for _ in range(rng.choice([0, 1, 2, 5, 20]))]
        log.append(Transaction(lsn, rng.randrange(2**32), rng.randrange(10**15), steps))
    return log


def stream(rng, log, after):
    """What a new connection receives: whole transactions, with each table described before its first change."""
    described = set()
    for transaction in log:
        if transaction.lsn >= lsn_number(after.boundary):
            yield pg.begin(transaction.lsn, transaction.xid, transaction.time_us)
            for message, touched, _ in transaction.steps:
                for t in touched:
                    if t.id not in described or rng.random() < 0.1:
                        described.add(t.id)
                        yield from (b"Y\0\0\0\x19public\0mood\0", pg.relation(t))
                if rng.random() < 0.1:
                    yield pg.message(rng.choice(["seaway", "seaway.schemas", "audit"]), b"anything")
                if len(touched) == 1 and rng.random() < 0.2:
                    yield from (pg.relation(touched[0]), pg.relation(touched[0].but(id=str(PARTITION))))
                yield message
            yield pg.commit(transaction.lsn, transaction.time_us)


def capture(rng, log, crashes):
    packets = []
    for last_run in [False] * crashes + [True]:
        after = packets[-1].position if packets else START
        packer = Packer(after, rng.choice([1, 60, 200, 1000, 1 << 20]))
        messages = list(stream(rng, log, after))
        messages = list(map(memoryview, messages if last_run else messages[: rng.randint(0, len(messages))]))
        while messages:
            count = rng.choice([1, 1, 3, 20])
            packer.add_all(messages[:count])
            del messages[:count]
            if rng.random() < 0.1:
                packer.cut(inside_transaction=rng.random() < 0.5)
        packer.cut()
        packets += packer.ready if last_run else packer.ready[: rng.randint(0, len(packer.ready))]
    return packets


def records_of(packets):
    records, previous = [], START
    for sequence, packet in enumerate(packets, 1):
        frame = Frame(
            kind=FrameKind.DATA,
            topic_id="topic",
            log_id="log",
            server_id="server",
            sequence=sequence,
            previous=previous,
            position=packet.position,
            schemas=packet.schemas,
        )
        records += cache.to_records(frame, packet.payload)
        previous = packet.position
    return records


def frames_of(packets):
    return [stored.frame for stored in cache.chained(CURSOR, cache.assemble(enumerate(records_of(packets))))]


def pack(*messages, after=START, packet_bytes=1 << 20):
    packer = Packer(after, packet_bytes)
    for message in messages:
        packer.add(message)
    packer.cut()
    return packer.ready


def decode(messages, *tables):
    packets = pack(pg.begin(1 << 33), *messages, pg.commit(1 << 33))
    return list(decode_frames(frames_of(packets), {t.id: t for t in tables}, {}, NO_CATALOG))


def expected(log):
    changes = defaultdict(list)
    for t in log:
        for ordinal, (_, touched, change) in enumerate(t.steps, 1):
            for each in touched:
                changes[each.id].append((t.lsn, ordinal, t.xid, t.time_us + MICROSECONDS_1970_TO_2000, change))
    return changes


def decoded(groups, tables=TABLES, cuts=None):
    changes = defaultdict(list)
    for frames in groups:
        for table_id, b in decode_frames(frames, {t.id: t for t in tables}, cuts or {}, NO_CATALOG):
            columns = (b.commits, b.ordinals, b.transactions, b.commit_times_us, pg.changes_of(b))
            changes[table_id] += zip(*columns, strict=True)
    return changes


@pytest.mark.parametrize("crashes", [0, 4])
@pytest.mark.parametrize("seed", range(40))
def test_every_change_comes_out_once_however_the_log_is_cut_and_resumed(seed, crashes, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(cache, "FRAGMENT_BYTES", rng.choice([50, 300, 1 << 20]))
    log = random_log(rng)
    frames = frames_of(capture(rng, log, crashes))
    cuts = sorted(rng.choices(range(len(frames) + 1), k=2))
    assert decoded([frames[: cuts[0]], frames[cuts[0] : cuts[1]], frames[cuts[1] :]]) == expected(log)
    assert frames[-1].position == LogPosition(boundary=lsn_text(pg.end_of(log[-1].lsn)))


@pytest.mark.parametrize("seed", range(10))
def test_a_frame_alone_decodes_to_the_changes_between_its_two_positions(seed):
    def place(position):
        return lsn_number(position.open_transaction or position.boundary), position.ordinal

    rng = random.Random(seed)
    log = random_log(rng)
    for frame in frames_of(capture(rng, log, crashes=2)):
        between = {
            table_id: chosen
            for table_id, changes in expected(log).items()
            if (chosen := [c for c in changes if place(frame.previous) < c[:2] <= place(frame.position)])
        }
        assert decoded([[frame]]) == between


def test_a_transaction_resumes_after_any_change_although_it_gains_relation_messages():
    lsn, inserts = 1 << 33, [pg.insert(ORDERS, ROW | {"id": str(n)}) for n in range(5)]
    first = pack(pg.begin(lsn), pg.relation(ORDERS), *inserts, packet_bytes=1)
    assert [packet.position.ordinal for packet in first] == [1, 2, 3, 4, 5]
    again = [pg.begin(lsn), *(m for insert in inserts for m in (pg.relation(ORDERS), insert)), pg.commit(lsn)]
    for kept in range(1, 6):
        changes = decoded([frames_of(first[:kept] + pack(*again, after=first[kept - 1].position))])[ORDERS.id]
        assert [(ordinal, c.after["id"]) for _, ordinal, _, _, c in changes] == [(n + 1, str(n)) for n in range(5)]


@pytest.mark.parametrize(
    ("lsn", "complaint"), [(0x300, "did not send the rest"), (0x200, "fewer changes")], ids=["another", "shorter"]
)
def test_resuming_stops_unless_the_source_repeats_the_open_transaction(lsn, complaint):
    after = LogPosition(boundary="0/100", open_transaction="0/200", ordinal=2)
    with pytest.raises(LogLost, match=complaint):
        pack(pg.begin(lsn), pg.relation(ORDERS), pg.insert(ORDERS, ROW), pg.commit(lsn), after=after)


@pytest.mark.parametrize("kind", "SEcAbPK?")
def test_a_message_of_unknown_kind_stops_the_packer(kind):
    with pytest.raises(NeedsOperator, match="unknown kind"):
        pack(pg.begin(1 << 33), kind.encode() + bytes(20))


def test_there_is_no_idle_position_until_all_that_was_read_has_been_taken():
    packer = Packer(LogPosition(boundary="0/100"))
    packer.pass_over(0x180)
    packer.pass_over(0x110)
    assert packer.idle_position() == LogPosition(boundary="0/180")
    packer.add(pg.begin(0x200))
    packer.pass_over(0x900)
    assert packer.idle_position() is None
    packer.add(pg.commit(0x200))
    assert packer.idle_position() is None
    packer.cut()
    assert packer.idle_position() is None
    packer.ready.clear()
    assert packer.idle_position() == LogPosition(boundary="0/230")


def test_a_keep_alive_does_not_pass_a_transaction_that_is_to_be_resumed():
    packer = Packer(LogPosition(boundary="0/100", open_transaction="0/200", ordinal=1), packet_bytes=1)
    packer.pass_over(0x900)
    assert packer.idle_position() is None
    for message in (pg.begin(0x200), pg.relation(ORDERS), pg.insert(ORDERS, ROW), pg.insert(ORDERS, ROW)):
        packer.add(message)
    assert [p.position for p in packer.ready] == [LogPosition(boundary="0/100", open_transaction="0/200", ordinal=2)]


@pytest.mark.parametrize("seed", range(10))
def test_an_extended_cut_holds_exactly_the_changes_up_to_its_place(seed):
    rng = random.Random(seed)
    log = random_log(rng)
    frames, changes = frames_of(capture(rng, log, crashes=2)), expected(log)
    for table_id, own in changes.items():
        for place, (commit, ordinal, *_) in enumerate(own):
            cuts = {table_id: extended("@1:1", commit, ordinal)}
            assert decoded([frames], [t for t in TABLES if t.id == table_id], cuts)[table_id] == own[place + 1 :]


@pytest.mark.parametrize("key", [b"", KEY])
def test_only_a_signed_description_leaves_the_capture_but_any_takes_an_ordinal(key):
    def signed(secret, body):
        return hmac.digest(secret, body, "sha256") + body

    packer, oid = Packer(START), int(ORDERS.id).to_bytes(4)
    packer.key = key
    contents = [signed(KEY, oid + b"true"), signed(b"", oid + b"forged"), signed(b"guess", oid + b"forged"), b""]
    packer.add(pg.message(PREFIX, signed(KEY, oid + b"outside"), transactional=False))
    for message in (pg.begin(1 << 33), *(pg.message(PREFIX, content) for content in contents)):
        packer.add(memoryview(message))
    packer.cut(inside_transaction=True)
    [packet] = packer.ready
    assert packet.position.ordinal == len(contents)
    assert (b"true" in packet.payload, list(packet.schemas)) == ((True, [ORDERS.id]) if key else (False, []))
    assert b"forged" not in packet.payload and b"outside" not in packet.payload


@pytest.mark.parametrize("in_log", [False, True])
def test_a_generated_column_is_left_out_whether_or_not_the_log_has_it(in_log):
    id_, note, body = ORDERS.columns
    copied = ORDERS.but(columns=(id_, note.but(expression="upper(body)"), body))
    logged = ORDERS if in_log else ORDERS.but(columns=(id_, body))
    [(_, batch)] = decode([pg.relation(logged), pg.insert(logged, ROW | {"body": "b"})], copied)
    assert pg.changes_of(batch) == [Change(Op.INSERT, after={"id": "1", "body": "b"})]


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (b"U" + pg.insert(ORDERS, ROW | {"id": UNCHANGED})[1:], "left out a key value"),
        (pg.insert(ORDERS, ROW).replace(b"t\0\0\0\x01a", b"b\0\0\0\x01a"), "note in an unknown form"),
    ],
    ids=["key left out", "binary value"],
)
def test_a_row_that_cannot_be_read_faults_its_table(message, complaint):
    [(_, fault)] = decode([pg.relation(ORDERS), message], ORDERS)
    assert isinstance(fault, TableFault) and complaint in fault.cause


def test_only_wanted_tables_are_decoded_and_a_cut_filters_only_its_own():
    rng = random.Random(1)
    log = [Transaction((1 << 33) + 100 * x, x, 0, [random_step(rng) for _ in range(30)]) for x in (9, 11, 10, 12, 13)]
    changes = decoded([frames_of(capture(rng, log, 0))], [TABLES[0], TABLES[3]], {ORDERS.id: "10:13:10,12"})
    unseen = [transaction for transaction in log if transaction.xid in (10, 12, 13)]
    assert changes == {ORDERS.id: expected(unseen)[ORDERS.id], USERS.id: expected(log)[USERS.id]}


@pytest.mark.parametrize("first_unseen", [1000, 2**31, 2**32 - 3, 2**32, 2**32 + 5, 7 * 2**32 + 2**31 + 1, 9 * 2**32])
@pytest.mark.parametrize("running_count", [0, 5])
def test_a_snapshot_sees_the_same_transactions_by_their_low_bits_as_by_their_whole_ids(first_unseen, running_count):
    running = sorted(random.Random(first_unseen).sample(range(first_unseen - 20, first_unseen), running_count))
    snapshot = f"{min(running, default=first_unseen)}:{first_unseen}:{','.join(map(str, running))}"
    ids = [first_unseen + distance for distance in (*range(-30, 30), -(2**30), 2**30) if first_unseen + distance > 0]
    seen = seen_by(snapshot, np.array(ids) % 2**32)
    assert seen.tolist() == [xid < first_unseen and xid not in running for xid in ids]


@pytest.fixture
def packets():
    return pack(pg.begin(1 << 33), pg.relation(ORDERS), *[pg.insert(ORDERS, ROW)] * 3, packet_bytes=1)


@pytest.mark.parametrize(
    ("damage", "good"),
    [
        (lambda a, b, c: [b, c], 0),
        (lambda a, b, c: [a, c], 1),
        (lambda a, b, c: [a, b, b, c], 2),
        (lambda a, b, c: [a, c, b], 1),
        (lambda a, b, c: [a, b.but(log_id="another"), c], 1),
        (lambda a, b, c: [a, b.but(previous=START), c], 1),
        (lambda a, b, c: [a, b.but(sequence=7), c], 1),
    ],
    ids=["trimmed", "gap", "repeat", "swap", "new log", "wrong position", "wrong sequence"],
)
def test_a_broken_chain_raises_at_the_break(packets, damage, good):
    frames, passed = damage(*frames_of(packets)), []
    with pytest.raises(LogLost):
        for stored in cache.chained(CURSOR, (cache.StoredFrame(frame, 0) for frame in frames)):
            passed.append(stored.frame)
    assert passed == frames[:good]


def test_any_window_of_records_gives_exactly_the_frames_that_lie_wholly_inside(packets, monkeypatch):
    monkeypatch.setattr(cache, "FRAGMENT_BYTES", 25)
    records = list(enumerate(records_of(packets)))
    offsets = defaultdict(list)
    for offset, record in records:
        offsets[cache.read_record(record).sequence].append(offset)
    assert all(len(each) > 2 for each in offsets.values())
    for start in range(len(records)):
        for end in range(start, len(records) + 1):
            inside = [(o[-1], packets[n - 1].payload) for n, o in offsets.items() if start <= o[0] and o[-1] < end]
            assert [(s.offset, cache.raw_payload(s.frame)) for s in cache.assemble(records[start:end])] == inside


def test_a_lost_fragment_breaks_the_chain(packets, monkeypatch):
    monkeypatch.setattr(cache, "FRAGMENT_BYTES", 25)
    records = records_of(packets)
    for lost in range(len(records_of(packets[:2]))):
        with pytest.raises(LogLost):
            list(cache.chained(CURSOR, cache.assemble(enumerate(records[:lost] + records[lost + 1 :]))))


def test_a_large_row_travels_in_records_that_a_default_broker_takes(packets):
    raw = random.Random(0).randbytes(3 << 20)
    records = cache.to_records(frames_of(packets)[0], raw)
    assert max(map(len, records)) < 1_000_000
    assert [cache.raw_payload(stored.frame) for stored in cache.assemble(enumerate(records))] == [raw]


@pytest.mark.parametrize("value", [None, b"", b"hello", b"\xc3\x01" + bytes(30)])
def test_a_record_that_is_not_a_frame_stops_the_reader(value):
    with pytest.raises(LogLost, match="not a frame"):
        cache.read_record(value)


def test_a_frame_of_a_newer_format_asks_for_an_upgrade(packets):
    [record] = cache.to_records(frames_of(packets)[0].but(format=99), b"")
    with pytest.raises(NeedsOperator, match=r"format 99.*Upgrade"):
        cache.read_record(record)
