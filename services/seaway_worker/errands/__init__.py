"""Verify, cutover and replay: the work that a command asks for beside a pipeline's own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seaway.errors import Fenced, SeawayError, Transient
from seaway.model.base import Problem
from seaway.model.plans import Errand, ErrandKind
from seaway.model.public import ErrandStatus
from seaway.planner.binding import Binding
from seaway_worker.errands.cutover import cut_over
from seaway_worker.errands.replay import replay_letters
from seaway_worker.errands.scene import Scene
from seaway_worker.errands.verification import verify_tables

if TYPE_CHECKING:
    from seaway_worker.context import Worker
    from seaway_worker.streams.stream import Stream

_WORK = {ErrandKind.VERIFY: verify_tables, ErrandKind.CUTOVER: cut_over, ErrandKind.REPLAY: replay_letters}


async def run_errand(worker: Worker, errand: Errand, binding: Binding, stream: Stream | None) -> ErrandStatus:
    """Without a stream, the pipeline has ended. With one, an error that may pass is raised, to start over."""
    scene = Scene(worker, errand, binding, stream)
    try:
        await _WORK[errand.kind](scene)
    except SeawayError as error:
        if stream and isinstance(error, Transient | Fenced):
            raise
        return scene.finish(Problem.of(error))
    return scene.finish(None)
