"""Keeps pipelines bound in a task's process, with what their connectors have learnt about their tables."""

import threading

from seaway.model.plans import PipelinePlan
from seaway.planner.binding import Binding, bind
from seaway.settings import Settings
from seaway_worker.engine.leases import Leases
from seaway_worker.engine.shared_paths import require_shared

_STREAMS_KEPT, _BATCHES_KEPT = 2048, 16

_Kept = dict[str, tuple[tuple[int, int, str], Binding]]
_streams: _Kept = {}
_batches: _Kept = {}
_leases = Leases()
_lock = threading.Lock()


def bound(plan: PipelinePlan, epoch: int, settings: Settings) -> Binding:
    """Every change of a plan comes with a new epoch, edition or nonce."""
    key = epoch, plan.edition, plan.nonce
    bindings, most = (_streams, _STREAMS_KEPT) if plan.source_id or plan.idles else (_batches, _BATCHES_KEPT)
    with _lock:
        for ended in _leases.renew(plan, settings):
            _streams.pop(ended, None)
            _batches.pop(ended, None)
        known = bindings.pop(plan.id, None)
    binding = known[1] if known and known[0] == key else _bind(plan, settings)  # Unlocked, since it may take seconds.
    with _lock:
        bindings[plan.id] = key, binding
        if len(bindings) > most:
            del bindings[next(iter(bindings))]
    return binding


def _bind(plan: PipelinePlan, settings: Settings) -> Binding:
    require_shared(plan, settings)
    return bind(plan, settings)
