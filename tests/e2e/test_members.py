"""Instances come and go while two streams copy a table without a key, in which a doubled row would show."""

import contextlib
import itertools
import json
import signal

import pytest

from tests.support.background import repeating
from tests.support.lab import command
from tests.support.processes import signal_all, tree
from tests.support.tables import PINGS
from tests.support.waiting import wait_for

CONTROL, DATA = ("coordinator", "catalog", "checkpoint"), ("capture", "worker")
pytestmark = pytest.mark.slow
each_kind = pytest.mark.parametrize("services", [CONTROL, DATA], ids=["control", "data"])


@pytest.fixture
def labs(lab_for):
    labs, numbers = [lab_for("postgresql", "postgresql") for _ in range(2)], itertools.count()
    for lab in labs:
        lab.source.run(PINGS)
        lab.start()
    with repeating(lambda: [lab.source.run(f"INSERT INTO pings VALUES ('h', {next(numbers)})") for lab in labs], 0.2):
        yield labs
    for lab in labs:
        lab.assert_replicated()


def owned(lab, services):
    return {(m.service, m.instance): m.owns for m in lab.client.members() if m.service in services}


def await_sharing(lab, services):
    wait_for(lambda: len(found := owned(lab, services)) == 2 * len(services) and all(found.values()))


def await_sole_owner(lab, services, instance, everything):
    expected = {(service, instance): owns for (service, _), owns in everything.items()}
    wait_for(lambda: owned(lab, services) == expected)


@contextlib.contextmanager
def seconds(lab, services):
    """Another instance of each service, once it has its share of the work."""
    with contextlib.ExitStack() as stack:
        processes = []
        for service in services:
            process = stack.enter_context(command(lab.settings, "service", service, env={"SEAWAY_INSTANCE": "second"}))
            stack.callback(lambda process=process: process.poll() is None and kill(process))
            processes.append(process)
        await_sharing(lab, services)
        yield processes


def kill(process):
    signal_all(tree(process.pid), signal.SIGKILL)


def await_service(labs):
    """Needs every service: a flush passes through four of them, and the catalog reads anew."""
    for lab in labs:
        lab.client.refresh_catalog(lab.source.url)
    assert not any(status.problems for status in labs[0].client.wait_all([lab.name for lab in labs], 60))


def test_the_cluster_command_lists_every_service_with_what_it_owns(lab):
    lab.source.run(PINGS)
    (pipeline,) = lab.start().pipelines
    wait_for(lambda: len(lab.client.members()) == 5)
    members = json.loads(lab.cli("cluster", "--json"))

    def partitions(*topics):
        return [f"{topic}/{number}" for topic in topics for number in range(lab.settings.partitions)]

    assert [(member["service"], member["instance"], member["owns"]) for member in members] == [
        ("coordinator", "local", [*partitions("commands", "coordinator.inbox"), "scheduler.inbox/0"]),
        ("catalog", "local", partitions("catalog.requests")),
        ("checkpoint", "local", partitions("checkpoint.inbox")),
        ("capture", "local", [pipeline.source_id]),
        ("worker", "local", [f"{lab.name}/{pipeline.id}"]),
    ]
    worker = lab.cli("cluster").splitlines()[-1]
    assert worker.split() == ["worker", "local", members[-1]["host"], f"{lab.name}/{pipeline.id}"]


@each_kind
def test_new_instances_get_work_replace_frozen_ones_and_hand_over_when_stopped(labs, services):
    lab = labs[0]
    everything = owned(lab, services)
    with seconds(lab, services) as processes:
        await_service(labs)
        with contextlib.ExitStack() as frozen:
            for service in services:
                frozen.enter_context(lab.frozen(service))
            await_sole_owner(lab, services, "second", everything)
            await_service(labs)
        await_sharing(lab, services)
        await_service(labs)

        for process in processes:
            process.terminate()
        for process in processes:
            assert "Handed its work over." in process.communicate(timeout=60)[0]
            assert process.returncode == 0
        await_sole_owner(lab, services, "local", everything)


@each_kind
def test_dead_instances_are_replaced(labs, services):
    lab = labs[0]
    everything = owned(lab, services)
    with seconds(lab, services) as processes:
        await_service(labs)
        for process in processes:
            kill(process)
        await_sole_owner(lab, services, "local", everything)
        await_service(labs)
