"""Keeps pipelines bound in a task's process, with what their connectors have learnt about their tables."""

from seaway.model.plans import PipelinePlan
from seaway.planner.binding import Binding, bind
from seaway.settings import Settings

_KEPT = 256
_bindings: dict[tuple[str, int, int], Binding] = {}


def bound(plan: PipelinePlan, epoch: int, settings: Settings) -> Binding:
    """Every change of a plan comes with a new epoch, or else is a new edition."""
    key = plan.id, epoch, plan.edition
    _bindings[key] = _bindings.pop(key) if key in _bindings else bind(plan, settings)
    if len(_bindings) > _KEPT:
        del _bindings[next(iter(_bindings))]
    return _bindings[key]
