"""How work moves when an instance is added or stopped."""

from collections import Counter

import pytest

from seaway.model.members import Farewell
from seaway.model.messages import Heartbeat, Role
from seaway.model.plans import Action, Errand, ErrandKind
from seaway_coordinator.scheduler import LAST_MEMBER_TIMEOUT_S, REBALANCE_AFTER_S
from tests.unit.test_scheduler import Cluster, membership, placement


def running(name, source_id="s", **fields):
    plain = placement(name)
    return plain.but(plan=plain.plan.but(action=Action.RUN, source_id=source_id, **fields))


def cluster_with(streams, *workers, **fields):
    cluster = Cluster()
    cluster.live(1, *workers)
    for number in range(streams):
        cluster.tell(running(f"p{number}", **fields))
    return cluster


@pytest.mark.parametrize("restarts", [False, True])
def test_new_workers_get_their_share_of_streams_with_the_fewest_moves(restarts):
    cluster = cluster_with(120, "a", "b")
    before = dict(cluster.assignments)
    cluster.live(REBALANCE_AFTER_S, *"abcd")
    assert cluster.assignments == before
    if restarts:
        cluster.restart()
    cluster.live(2 * REBALANCE_AFTER_S, *"abcd")
    assert cluster.load() == dict.fromkeys(["a1", "b1", "c1", "d1"], 30)
    assert Counter(a.owner for key, a in cluster.assignments.items() if a is not before[key]) == {"c1": 30, "d1": 30}


def test_a_new_capture_gets_its_share_of_sources():
    cluster = Cluster()
    cluster.beat("a", role=Role.CAPTURE)
    for number in range(5):
        cluster.tell(membership(f"p{number}").but(source_id=f"s{number}"))
    for _ in range(REBALANCE_AFTER_S + 1):
        cluster.now += 1
        for instance in "ab":
            cluster.beat(instance, role=Role.CAPTURE)
    assert cluster.load() == {"a1": 3, "b1": 2}


@pytest.mark.parametrize("fields", [{"source_id": None}, {"errand": Errand(number=1, kind=ErrandKind.VERIFY)}])
def test_a_copy_or_an_errand_is_not_moved(fields):
    cluster = cluster_with(4, "a", **fields)
    cluster.live(30, "a", "b")
    assert cluster.load() == {"a1": 4}


@pytest.mark.parametrize(("traits", "taken"), [({"tags": {"zone": "east"}, "slots": 1}, 1), ({}, 0)])
def test_a_move_respects_slots_and_tags(traits, taken):
    cluster = Cluster()
    first = Heartbeat(role=Role.WORKER, instance="a", process="a1", started_ms=1, tags={"zone": "east"})
    cluster.tell(first)
    for number in range(6):
        cluster.tell(running(f"p{number}", tags={"zone": "east"}))
    for _ in range(30):
        cluster.now += 1
        cluster.tell(first)
        cluster.tell(Heartbeat(role=Role.WORKER, instance="b", process="b1", started_ms=1, **traits))
    assert cluster.load() == Counter(a1=6 - taken, b1=taken)


def test_a_move_respects_the_cap_on_connections():
    cluster = cluster_with(6, "a", "b", capped_endpoints=("db",))
    cluster.live(30, *"abc")
    assert cluster.load() == {"a1": 3, "b1": 3}


def test_nothing_moves_to_a_worker_that_died_as_it_started():
    cluster = cluster_with(4, "a")
    before = dict(cluster.assignments)
    cluster.beat("b")
    cluster.live(30, "a")
    assert all(cluster.assignments[key] is assignment for key, assignment in before.items())


def test_a_farewell_moves_the_work_at_once_but_not_that_of_the_instances_next_process():
    cluster, farewell = cluster_with(4, "a", "b"), Farewell(role=Role.WORKER, instance="b", process="b1")
    cluster.tell(farewell)
    assert (cluster.load(), cluster.share) == ({"a1": 4}, 7)
    cluster.beat("b", start=2)
    cluster.tell(running("new"))
    assert cluster.tell(farewell) == []
    cluster.tell(Farewell(role=Role.WORKER, instance="a", process="a1"))
    assert cluster.load() == {"b2": 5}


def test_the_only_worker_may_be_silent_for_longer():
    cluster = cluster_with(1, "a")
    for _ in range(LAST_MEMBER_TIMEOUT_S + 1):
        assert cluster.load() == {"a1": 1}
        cluster.now += 1
        cluster.beat("c", role=Role.CAPTURE)
    assert not cluster.load()
