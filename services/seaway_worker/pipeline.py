"""Carries out what one assignment asks of a pipeline."""

import asyncio
import contextlib
import json
import logging
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager

from seaway.connectors.pool import Crowded
from seaway.errors import Fenced, NeedsOperator, SeawayError, Transient
from seaway.jobs.newcomers import bind_what_fits
from seaway.model.base import Problem, digest
from seaway.model.messages import Result
from seaway.model.plans import Action, PipelinePlan
from seaway.model.progress import Phase
from seaway.model.public import EventType
from seaway.planner.binding import bind
from seaway_worker.context import Attempt, Worker
from seaway_worker.feeds.feed import acknowledge, feed
from seaway_worker.journal import Journal, TargetJournal, journals_for
from seaway_worker.loads.first_load import load_tables
from seaway_worker.preflight import check, look_up
from seaway_worker.rejoining import check_saved_checkpoints
from seaway_worker.reporter import Reporter
from seaway_worker.streams.follow import follow

_FIRST_PAUSE_S = 0.2
_FAREWELL_TIMEOUT_S = 20
_PRECEDENCE = (Action.RUN, Action.CHECK, Action.LOOKUP)
_log = logging.getLogger(__name__)


async def carry_out(worker: Worker, plan: PipelinePlan, epoch: int, reporter: Reporter) -> None:
    try:
        if plan.action is Action.LOOKUP:
            async with _turn_to_start(worker, plan):
                reporter.found(await look_up(worker, plan))
            return
        if plan.action is Action.CHECK:
            worker.snapshots.expect(plan)
            async with _turn_to_start(worker, plan):
                reporter.say(EventType.NOTE, await check(worker, plan))
            worker.snapshots.expect(plan)
        elif plan.action is Action.RUN:
            await _run(worker, plan, epoch, reporter)
        elif plan.action is Action.ERRAND and plan.errand:
            from seaway_worker.errands import run_errand

            binding = await to_thread(bind, plan, worker.settings)
            reporter.errand_done(await run_errand(worker, plan.errand, binding, None))
        else:
            await _take_leave(worker, plan, epoch)
        reporter.end(Result.DONE)
    except Fenced:
        _log.info("Pipeline %s has a newer owner.", plan.id)
    except SeawayError as error:
        _log.error("Pipeline %s failed. %s", plan.id, error)
        await _fail(worker, reporter, Problem.of(error))
    except Exception as error:  # A connector's fault must not stop every other job.
        _log.exception("Pipeline %s failed.", plan.id)
        cause = f"The pipeline met an unexpected {type(error).__name__}."
        await _fail(worker, reporter, Problem(cause=cause, fix="See the worker's log, then run `seaway resume`."))
    finally:
        reporter.close()
        worker.lanes.leave(plan)


async def _fail(worker: Worker, reporter: Reporter, problem: Problem) -> None:
    """If the cause is the death of Spark's JVM, nothing is reported, and the next worker carries on."""
    await worker.spark.wait_if_dying()
    reporter.fail(problem)


def _turn_to_start(worker: Worker, plan: PipelinePlan) -> AbstractAsyncContextManager[None]:
    """In a flood, what has begun is finished first. A database that hangs holds up only its own jobs."""
    rank = _PRECEDENCE.index(plan.action) if plan.action in _PRECEDENCE else -1
    return worker.starts.take((plan.endpoint, plan.capped_endpoints), plan.id, rank)


async def _run(worker: Worker, plan: PipelinePlan, epoch: int, reporter: Reporter) -> None:
    while True:
        try:
            async with contextlib.AsyncExitStack() as turn:
                await turn.enter_async_context(_turn_to_start(worker, plan))
                attempt = await _attempt(worker, plan, epoch, reporter, turn.aclose)
                if attempt.binding.feeds:
                    await feed(attempt)
                return await (follow(attempt) if plan.source_id else _copy(attempt))
        except Transient as error:
            reporter.failures += not isinstance(error, Crowded)
            if plan.retry_times is not None and reporter.failures > plan.retry_times:
                raise
            _log.warning("Pipeline %s tries again. %s", plan.id, error)
            reporter.setback(Problem.of(error))
            # With few tries, each waits its full time, so that together they outlast a restart.
            backoff_s = _FIRST_PAUSE_S * 2 ** min(reporter.failures - 1, 20)
            await asyncio.sleep(
                min(backoff_s, plan.retry_interval_s) if plan.retry_times is None else plan.retry_interval_s
            )


async def _copy(attempt: Attempt) -> None:
    if attempt.binding.plan.unproven:
        await check_saved_checkpoints(attempt)
    for journal in attempt.journals:
        await journal.open(None)
    attempt.reporter.watch(attempt.binding, attempt.journals)
    await load_tables(attempt)
    for state in (state for journal in attempt.journals for state in journal.tables.values()):
        if state.phase is Phase.PAUSED and state.problem:
            raise NeedsOperator(state.problem.cause, state.problem.fix)
    await _acknowledge_increments(attempt)
    if attempt.binding.plan.idles:
        await attempt.make_way()
        attempt.reporter.idle()
        await asyncio.Event().wait()
    if all(isinstance(journal, TargetJournal) for journal in attempt.journals):  # It spares the job a stage.
        with _only_logged(attempt.binding.plan):
            for journal in attempt.journals:
                await _release(journal)
            attempt.reporter.released()


async def _acknowledge_increments(attempt: Attempt) -> None:
    for targets, journal in zip(attempt.binding.targets, attempt.journals, strict=True):
        for flow in (flow for target in targets.values() for flow in target.flows):
            source, cursors = attempt.binding.sources[flow.source], journal.tables[flow.table.id].horizon
            if cursors and (cursor := json.loads(cursors).get(digest(source.endpoint, flow.origin.path))):
                await acknowledge(source, flow.origin, cursor)


async def _take_leave(worker: Worker, plan: PipelinePlan, epoch: int) -> None:
    """A job can be paused or ended while its target is down, so trouble here is only logged."""
    journals = []
    async with _turn_to_start(worker, plan):
        with _only_logged(plan):
            journals = journals_for(await to_thread(bind_what_fits, plan, worker.settings), epoch, worker.checkpoints)
        for journal in journals:
            with _only_logged(plan):
                if plan.action is Action.RELEASE:
                    await _release(journal)
                elif isinstance(journal, TargetJournal):
                    await journal.open(None)  # Shuts out a task that is still writing.


async def _release(journal: Journal) -> None:
    await asyncio.wait_for(journal.release(), _FAREWELL_TIMEOUT_S)


@contextlib.contextmanager
def _only_logged(plan: PipelinePlan) -> Iterator[None]:
    try:
        yield
    except (SeawayError, TimeoutError) as error:
        _log.warning("Pipeline %s could not take leave of its target. %s", plan.id, error)


async def _attempt(
    worker: Worker, plan: PipelinePlan, epoch: int, reporter: Reporter, make_way: Callable[[], Awaitable[None]]
) -> Attempt:
    binding = await to_thread(bind_what_fits, plan, worker.settings)
    return Attempt(worker, binding, journals_for(binding, epoch, worker.checkpoints), reporter, make_way)
