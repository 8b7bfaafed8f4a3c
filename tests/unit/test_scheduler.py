import random
from collections import Counter

import pytest

from seaway.bus.member import SHARE_KEY
from seaway.model.messages import Heartbeat, Membership, Placement, Role
from seaway.model.plans import Connector, Interest, PipelinePlan, Reader
from seaway_coordinator.scheduler import MEMBER_TIMEOUT_S, Scheduler
from tests.unit.driver import Driver

CONNECTOR = Connector(plugin="Jdbc", options="{}")


class Cluster(Driver):
    def __init__(self):
        super().__init__(Scheduler())
        self.assignments, self.share = {}, None

    def tell(self, message):
        sends = self.handle("", message).sends
        self.share = next((send.message.connections for send in sends if send.key == SHARE_KEY), self.share)
        sends = [send for send in sends if send.key != SHARE_KEY]
        self.assignments = {k: a for k, a in (self.assignments | {s.key: s.message for s in sends}).items() if a}
        return sends

    def beat(self, instance, start=1, role=Role.WORKER):
        return self.tell(Heartbeat(role=role, instance=instance, process=f"{instance}{start}", started_ms=start))

    def live(self, seconds, *instances):
        for _ in range(seconds):
            self.now += 1
            for instance in instances:
                self.beat(instance)

    def load(self):
        return Counter(assignment.owner for assignment in self.assignments.values())


def placement(pipeline, revision=1, wanted=True):
    plan = PipelinePlan(
        id=pipeline, job_id="j", job_name="j", revision=revision, sources=[CONNECTOR], sinks=[], endpoint="e"
    )
    return Placement(pipeline=pipeline, revision=revision, plan=plan if wanted else None)


def membership(pipeline, revision=1, wanted=True):
    reader = Reader(
        pipeline=pipeline, job_name="j", revision=revision, interest=Interest.READING, source=CONNECTOR, tables=()
    )
    return Membership(source_id="s", pipeline=pipeline, revision=revision, reader=reader if wanted else None)


@pytest.fixture
def cluster():
    cluster = Cluster()
    cluster.live(1, "a", "b", "c")
    for number in range(6):
        cluster.tell(placement(f"p{number}"))
    assert cluster.load() == {"a1": 2, "b1": 2, "c1": 2}
    return cluster


def test_work_waits_for_a_process_of_its_role():
    cluster = Cluster()
    assert cluster.tell(placement("p")) + cluster.tell(membership("p")) == []
    assert [send.key for send in cluster.beat("c", role=Role.CAPTURE)] == ["capture/s"]
    assert [send.key for send in cluster.beat("w")] == ["pipeline/p"]


def test_a_repeated_message_starts_no_new_epoch_and_a_new_revision_keeps_its_owner(cluster):
    owner = cluster.assignments["pipeline/p4"].owner
    assert cluster.tell(placement("p4")) + cluster.beat("a") + cluster.beat("newcomer") == []
    assert [send.message.owner for send in cluster.tell(placement("p4", revision=2))] == [owner]


def test_only_a_silent_workers_pipelines_move_and_they_spread(cluster):
    staying = {key: a for key, a in cluster.assignments.items() if a.owner != "c1"}
    cluster.live(MEMBER_TIMEOUT_S, "a", "b")
    assert cluster.load()["c1"] == 2
    cluster.live(1, "a", "b")
    assert cluster.load() == {"a1": 3, "b1": 3}
    assert {key: cluster.assignments[key] for key in staying} == staying


def test_a_restarted_worker_replaces_its_old_process_at_once_and_for_good(cluster):
    cluster.beat("a", start=2)
    assert cluster.beat("a", start=1) == []
    assert cluster.load() == {"a2": 2, "b1": 2, "c1": 2}


def test_a_worker_whose_clock_went_back_takes_over_once_its_old_process_is_silent(cluster):
    for _ in range(MEMBER_TIMEOUT_S + 1):
        cluster.live(1, "b", "c")
        cluster.beat("a", start=0)
    assert "a1" not in cluster.load()
    assert [send.message.owner for send in cluster.tell(placement("new"))] == ["a0"]


@pytest.mark.parametrize("restarts", [False, True])
def test_an_outage_that_silences_everyone_moves_nothing(cluster, restarts):
    before = dict(cluster.assignments)
    cluster.now += 600
    if restarts:
        cluster.restart()
    cluster.live(3, "a")
    cluster.live(30, "a", "b", "c")
    assert cluster.assignments == before


@pytest.mark.parametrize("seed", range(20))
def test_the_highest_revision_wins_in_any_order_of_arrival(seed):
    rng, cluster = random.Random(seed), Cluster()
    wanted = {(pipeline, revision): rng.random() < 0.6 for pipeline in "pqr" for revision in range(1, 5)}
    messages = [make(*key, value) for key, value in wanted.items() for make in (placement, membership)]
    messages += [Heartbeat(role=role, instance=i, process=f"{role} {i}", started_ms=1) for role in Role for i in "ab"]
    for message in rng.sample(messages * 2, 2 * len(messages)):
        cluster.tell(message)
        if rng.random() < 0.1:
            cluster.restart()
            cluster.tick(after_s=0.1)
    last = [(pipeline, 4) for pipeline in "pqr" if wanted[pipeline, 4]]
    capture = cluster.assignments.pop("capture/s", None)
    assert (sorted((r.pipeline, r.revision) for r in capture.capture.readers) if capture else []) == last
    assert sorted((a.pipeline.id, a.pipeline.revision) for a in cluster.assignments.values()) == last
    assert all(owner.startswith("worker") for owner in cluster.load())


def test_only_work_that_was_taken_away_is_forgotten(cluster):
    cluster.tell(placement("p0", revision=2, wanted=False))
    assert cluster.tick(after_s=60).changes == {}
    assert cluster.tick(after_s=86_400).changes == {"pipeline/p0": None}


def test_workers_share_an_endpoints_connections_and_only_so_many_use_it():
    cluster = Cluster()
    cluster.live(1, "a")
    assert cluster.share == 7
    cluster.live(1, "a", "b", "c")
    for number in range(6):
        plain = placement(f"p{number}")
        cluster.tell(plain.but(plan=plain.plan.but(capped_endpoints=("source db",))))
    assert (cluster.share, cluster.load()) == (3, {"a1": 3, "b1": 3})
    cluster.tell(placement("elsewhere"))
    assert cluster.load()["c1"] == 1
