"""Lists of hosts, timelines, and the choice of a primary."""

import threading
import time
import uuid

import pytest

from seaway.connectors import primaries
from seaway.connectors.postgres.timelines import History, Timeline, has_reached
from seaway.connectors.postgres.wal.trail import Trail
from seaway.connectors.primaries import Group, Sighting
from seaway.errors import BadInput, NeedsOperator, Transient
from seaway.jobs.sealing import secrets_in
from seaway.model.frames import LogPosition
from seaway.urls import Address, addresses, parse_url
from tests.support.waiting import wait_for

HISTORY = History(4, '1\t0/100\tno recovery target specified\n\n3\t1/0\tat restore point "5 0/5"\n')


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ("a", [("a", 5432)]),
        ("[::1]:1", [("::1", 1)]),
        ("a:1,b:2", [("a", 1), ("b", 2)]),
        ("a:1,b", [("a", 1), ("b", 5432)]),
        ("a,b:2", [("a", 2), ("b", 2)]),
        ("[::1]:1,b:2,[fe80::2]", [("::1", 1), ("b", 2), ("fe80::2", 5432)]),
    ],
)
def test_a_url_may_list_hosts_and_still_has_its_password_found(hosts, expected):
    text = f"postgresql://app:p@ss,1@{hosts}/shop?sslmode=require"
    url = parse_url(text)
    assert (addresses(url.host, str(url.port or 5432)), url.database) == (expected, "shop")
    assert secrets_in({"url": text}) == [url.password] == ["p@ss,1"]


@pytest.mark.parametrize(("hosts", "ports"), [("a,", "1"), ("a:70000,b", "1"), ("a,b", "1,2,3"), ("a", "x")])
def test_a_malformed_list_of_hosts_is_refused(hosts, ports):
    with pytest.raises(BadInput, match="host:port,host:port"):
        addresses(hosts, ports)


def test_a_place_belongs_to_the_timeline_that_wrote_what_precedes_it():
    assert [HISTORY.holding(lsn).number for lsn in (1, 0x100, 0x101, 1 << 32, (1 << 32) + 1)] == [1, 1, 3, 3, 4]
    assert HISTORY.find(3, 0x100) == Timeline(3, 0x100, 1 << 32)
    assert HISTORY.find(3, 0x90) is None
    assert HISTORY.find(2, 0x100) is None


def test_a_half_read_transaction_ties_a_position_to_the_timeline_of_its_commit():
    position = LogPosition(boundary="0/80", open_transaction="0/100", ordinal=7)
    marked = Trail("server", 0, 0, 0x100, 99).mark(position, HISTORY)
    assert (marked.boundary, Trail.of(marked)) == ("0/80", Trail("server", 3, 0x100, 0x100, 99))
    with pytest.raises(NeedsOperator, match="format 2"):
        Trail.of(position.but(memo="[2]"))


@pytest.mark.parametrize(
    ("position", "horizon", "is_reached"),
    [
        ("0/5", "0/6@1", False),
        ("0/6", "0/6@1", True),
        ("0/5@2", "0/9@1", True),
        ("0/9@2", "0/5@3", False),
        ("0/5@2", "0/9", False),
    ],
)
def test_positions_compare_by_timeline_where_both_have_one(position, horizon, is_reached):
    assert has_reached(position, horizon) == is_reached


class Login:
    def __init__(self, address, identity, rank):
        self.sighting, self.is_closed = Sighting(address, identity, rank, time.monotonic()), False

    def close(self):
        self.is_closed = True


def test_the_choice_of_a_primary_outwaits_no_dead_host_and_keeps_one_connection(monkeypatch):
    monkeypatch.setattr(primaries, "_RIVALS_WAIT_S", 0.2)
    servers = {"late": ("z", 9), "old": ("x", 1), "new": ("y", 2), "alias": ("y", 2)}
    opened, answers = [], threading.Event()

    def reach(address):
        if address.host == "down":
            raise Transient("It is down.")
        if address.host == "late":
            answers.wait()
        opened.append(login := Login(address, *servers[address.host]))
        return login

    group = Group(uuid.uuid4().hex, [Address(host, 1) for host in ("down", *servers)], "source", reach)
    chosen = group.connect()
    answers.set()
    assert chosen.sighting.address.host == "new"
    wait_for(lambda: len(opened) == 4 and [login for login in opened if not login.is_closed] == [chosen], 5)
    assert (group.connect().sighting.identity, len(opened)) == ("y", 5)
    assert group.identity() == "z"
