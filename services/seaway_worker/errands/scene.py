"""What an errand works on: a pipeline that is running, or one that has ended."""

from __future__ import annotations

import contextlib
import functools
from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seaway.changes.batch import ChangeBatch
from seaway.connectors.protocols import LogSource, Writer
from seaway.jobs.patterns import select_tables
from seaway.model.base import Problem
from seaway.model.plans import Errand, ErrandKind
from seaway.model.progress import Phase
from seaway.model.public import ErrandStatus, Finding
from seaway.model.tables import TableSchema
from seaway.planner.binding import Binding, Target
from seaway.verify.mending import Mender
from seaway.verify.pair import Ends, label
from seaway.verify.rechecking import Following

if TYPE_CHECKING:
    from seaway_worker.context import Worker
    from seaway_worker.streams.stream import Stream

# A new copy starts an errand over. By pipeline, the errand's number and what it had put right by then.
_put_right: dict[str, tuple[int, dict[str, Finding]]] = {}


@dataclass(frozen=True)
class Place:
    """A target table, as it was bound at one moment."""

    binding: Binding
    sink: int
    target: Target

    @property
    def key(self) -> tuple[int, str]:
        return self.sink, self.target.table.id

    @property
    def label(self) -> str:
        is_only = len(self.binding.sinks) == 1
        return label(self.target) + ("" if is_only else f" (sink {self.sink + 1})")

    def source_has_changed(self) -> bool:
        """Whether a source table's schema is not as it was bound."""
        for number in {flow.source for flow in self.target.flows}:
            source = self.binding.sources[number]
            present = {t.id: t for t in (source.discover() if isinstance(source, LogSource) else source.tables())}
            for known in (flow.origin for flow in self.target.flows if flow.source == number):
                found = present.get(known.id)
                if found is None or (
                    source.difference(known, found) if isinstance(source, LogSource) else _shape(known) != _shape(found)
                ):
                    return True
        return False


class Scene:
    def __init__(self, worker: Worker, errand: Errand, binding: Binding, stream: Stream | None) -> None:
        self.worker, self.errand, self.stream, self._binding = worker, errand, stream, binding
        self.epoch = stream.writer.epoch if stream else -errand.number
        self.following = Following(stream.reach_present, stream.source.horizon) if stream else None
        self.findings: dict[tuple[int, str], Finding] = {}
        self.notes: list[str] = []
        if _put_right.get(binding.plan.id, (None,))[0] != errand.number:
            _put_right[binding.plan.id] = errand.number, {}
        self.put_right = _put_right[binding.plan.id][1]  # By target id.

    @property
    def binding(self) -> Binding:
        return self.stream.binding if self.stream else self._binding

    def places(self) -> list[Place]:
        """Those that the errand names. Shards that share a target go together."""
        binding, chosen = self.binding, self._chosen()
        return [
            Place(binding, sink, target)
            for sink, targets in enumerate(binding.targets)
            for target in targets.values()
            if any(flow.origin.id in chosen for flow in target.flows)
        ]

    def unfollowed(self) -> list[Finding]:
        """Tables that were found while the job ran, and have no target."""
        chosen = self._chosen()
        entries = [entry for entry in self.binding.plan.tables if entry.problem and entry.table.id in chosen]
        return [Finding(table=entry.table.full_name, problem=entry.problem) for entry in entries]

    def writer(self, place: Place) -> Writer:
        return place.binding.writer(place.sink, self.epoch)

    async def drain(self) -> None:
        if self.stream:
            await self.stream.drain()

    def why_paused(self, place: Place) -> Problem | None:
        state = self.stream.states.get(place.target.table.id) if self.stream else None
        return state.problem if state and state.phase is Phase.PAUSED else None

    def mender(self, place: Place, ends: Ends) -> Mender:
        async def write(changes: ChangeBatch, forgotten: Sequence[int]) -> None:
            assert ends.comparable.apply
            await to_thread(ends.comparable.apply, changes, forgotten)

        if self.stream:
            return Mender(self.stream.held, functools.partial(self.stream.mend, place.target))
        return Mender(contextlib.nullcontext, write)

    def finish(self, problem: Problem | None) -> ErrandStatus:
        _put_right.pop(self._binding.plan.id, None)
        unfollowed = [] if self.errand.kind is ErrandKind.REPLAY else self.unfollowed()
        findings = sorted([*self.findings.values(), *unfollowed], key=lambda finding: finding.table)
        notes, errand = tuple(dict.fromkeys(self.notes)), self.errand
        return ErrandStatus(
            number=errand.number, kind=errand.kind, done=True, findings=tuple(findings), notes=notes, problem=problem
        )

    def _chosen(self) -> set[str]:
        origins = [entry.table for entry in self.binding.plan.tables]
        return {table.id for table in select_tables(origins, self.errand.tables, strict=False)}


def _shape(table: TableSchema) -> list[tuple[str, str]]:
    return [(column.name, column.native_type) for column in table.columns]
