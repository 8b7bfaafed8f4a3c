"""The task that scans parts of tables, and how parts are packed into tasks."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from seaway.errors import SeawayError
from seaway.model.plans import PipelinePlan
from seaway.settings import Settings
from seaway.verify.pair import Pair
from seaway.verify.scanning import MAX_SUSPECTS, Part, Scan, scan
from seaway_worker.engine.bindings import bound
from seaway_worker.tasks import as_result

_BUNDLE_BYTES = 128 << 20
_BUNDLE_PARTS = 32

T = TypeVar("T")


def scan_parts(
    settings: Settings, plan: PipelinePlan, epoch: int, work: Sequence[tuple[tuple[int, str], Part]]
) -> list[Scan | SeawayError]:
    """Each part comes with its sink and target. Stops early once it has many suspects to hand back."""
    pairs: dict[tuple[int, str], Pair] = {}

    def scan_one(sink: int, target: str, part: Part) -> Scan:
        if (sink, target) not in pairs:
            binding = bound(plan, epoch, settings)
            pairs[sink, target] = Pair(binding, sink, binding.targets[sink][target], binding.writer(sink, epoch))
        return scan(pairs[sink, target], part)

    done: list[Scan | SeawayError] = []
    for key, part in work:
        done.append(as_result(scan_one, *key, part))
        if sum(len(found.suspects) for found in done if isinstance(found, Scan)) >= MAX_SUSPECTS:
            break
    return done


def bundles(work: Sequence[tuple[T, Part]], width: int) -> Iterator[list[tuple[T, Part]]]:
    limit_bytes = min(_BUNDLE_BYTES, max(sum(part.size_bytes for _, part in work) // width, 1 << 20))
    bundle: list[tuple[T, Part]] = []
    for item in work:
        bundle.append(item)
        if len(bundle) == _BUNDLE_PARTS or sum(part.size_bytes for _, part in bundle) >= limit_bytes:
            yield bundle
            bundle = []
    if bundle:
        yield bundle
