"""Keeps pipelines bound in a task's process, with what their connectors have learnt about their tables."""

from seaway.model.plans import PipelinePlan
from seaway.planner.binding import Binding, bind
from seaway.settings import Settings
from seaway_worker.leases import Leases

_KEPT = 256
_bindings: dict[str, tuple[tuple[int, int, str], Binding]] = {}
_leases = Leases()


def bound(plan: PipelinePlan, epoch: int, settings: Settings) -> Binding:
    """Every change of a plan comes with a new epoch, edition or nonce."""
    for ended in _leases.renew(plan, settings):
        _bindings.pop(ended, None)
    key = epoch, plan.edition, plan.nonce
    known = _bindings.pop(plan.id, None)
    _bindings[plan.id] = known if known and known[0] == key else (key, bind(plan, settings))
    if len(_bindings) > _KEPT:
        del _bindings[next(iter(_bindings))]
    return _bindings[plan.id][1]
