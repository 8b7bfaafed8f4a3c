"""Verify, cutover and replay: the work that a command asks for beside a pipeline's own."""

from typing import Any

from seaway.model.plans import Errand
from seaway.model.public import ErrandStatus


async def run_errand(worker: Any, errand: Errand, binding: Any, stream: Any) -> ErrandStatus:
    raise NotImplementedError
