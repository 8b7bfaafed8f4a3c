"""Orders of events that chance brings about too seldom to guard."""

from seaway.model.messages import PinRelease, PinRequest, Result
from seaway.model.public import JobState
from seaway_checkpoint.checkpoints import Checkpoints
from tests.unit.driver import Driver
from tests.unit.samples import job
from tests.unit.test_jobs import World


def test_a_pin_asked_for_after_a_streams_end_and_a_restart_is_refused():
    driver = Driver(Checkpoints(0, 0))
    driver.handle("source", PinRelease(pipeline="job-1"))
    driver.restart()
    late = PinRequest(job_id="job", pipeline="job-1", epoch=1, serial=1, topic_id="t", interval_s=1)
    assert driver.handle("source", late).changes == {}


def test_a_cancelled_job_does_not_run_again_while_a_finished_pipeline_cleans_up(settings):
    world = World(settings)
    world.do("submit", "orders", job(streaming=True, sinks=2))
    world.report(world.plans()[0], Result.DONE)
    world.deliver(world.pending.pop())
    held_up, world.pending = world.pending, []
    seen = len(world.statuses)
    world.do("cancel")
    world.pending = held_up
    world.settle()
    assert {status.state for status in world.statuses[seen:]} == {JobState.CANCELING, JobState.CANCELED}
    assert not world.status["orders"].unfinished
