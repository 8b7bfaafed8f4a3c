"""A history follows from its seed alone, so `World(settings, seed).play()` repeats a failure."""

from collections import Counter

import pytest

from seaway.control import outcome
from seaway.model.messages import Acknowledgement
from seaway.model.public import JobState
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.state import Pin, pin_key
from tests.unit.simulation import service
from tests.unit.simulation.world import World


def play(settings, seeds):
    faults, ended = Counter(), Counter()
    for seed in seeds:
        try:
            world = World(settings, seed).play()
        except Exception as error:
            error.add_note(f"The history's seed is {seed}.")
            raise
        faults, ended = faults + world.faults, ended + world.checks.ended
    return faults, ended


@pytest.mark.parametrize("seeds", [range(200), pytest.param(range(200, 2200), marks=pytest.mark.slow)], ids=len)
def test_every_history_keeps_the_rules(settings, seeds):
    faults, ended = play(settings, seeds)
    assert faults.keys() == {*service.FAULTS, "add", "kill", "restart", "stop", "suspend"}
    assert ended.keys() == {JobState.FINISHED, JobState.CANCELED, JobState.FAILED}
    assert ended.total() > len(seeds)


def test_a_seed_gives_the_same_history_again(settings):
    assert World(settings, 1).play().network.logs == World(settings, 1).play().network.logs


def test_it_fails_if_assignments_are_not_fenced(settings, monkeypatch):
    monkeypatch.setattr(outcome, "_FENCED", frozenset())
    monkeypatch.setattr("tests.unit.simulation.checks.Checks.scheduler_committed", lambda *_: None)
    with pytest.raises(AssertionError, match=r"outdated plan|no holder|neither ends"):
        play(settings, range(500))


@pytest.mark.slow
def test_it_fails_if_a_replaced_coordinator_does_not_own_up(settings, monkeypatch):
    monkeypatch.setattr(service.Owner, "resign", lambda _: None)
    with pytest.raises(AssertionError, match="status is outdated"):
        play(settings, range(1000))


def test_it_fails_if_checkpoints_are_not_fenced(settings, monkeypatch):
    handle = Checkpoints.handle

    def forgetting_the_epoch(machine, states, key, message, now):
        if isinstance(message, Acknowledgement) and isinstance(pin := states.get(pin_key(message.pipeline)), Pin):
            states = states | {pin_key(message.pipeline): pin.but(epoch=-1)}
        return handle(machine, states, key, message, now)

    monkeypatch.setattr(Checkpoints, "handle", forgetting_the_epoch)
    with pytest.raises(AssertionError, match="fell"):
        play(settings, range(500))
