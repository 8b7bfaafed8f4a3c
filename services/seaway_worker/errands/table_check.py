"""One table's way through a verify, on the driver: from the suspects that tasks name to its finding."""

from asyncio import to_thread
from dataclasses import replace

import numpy as np

from seaway.errors import SeawayError, TableFault
from seaway.model.base import Problem
from seaway.model.public import Finding
from seaway.verify.entries import distinct
from seaway.verify.examples import MAX_EXAMPLES, examples
from seaway.verify.mending import repair
from seaway.verify.pair import Pair
from seaway.verify.rechecking import Verdict, recheck
from seaway.verify.scanning import Part, Scan, parts
from seaway_worker.errands.scene import Place, Scene
from seaway_worker.streams.standing import FOLLOWING


class TableCheck:
    pair: Pair

    def __init__(self, scene: Scene, place: Place) -> None:
        self._scene, self.place, self._copy = scene, place, self._copy_in(scene, place)
        self.finding = Finding(table=place.label, problem=scene.why_paused(place))
        self.is_void = False  # What it has seen says nothing, so it must be done again.
        self.wants_new_copy = False

    @property
    def is_over(self) -> bool:
        return self.is_void or self.finding.problem is not None

    async def plan(self) -> list[Part]:
        if self.is_over:
            return []
        place = self.place
        try:
            self.pair = await to_thread(Pair, place.binding, place.sink, place.target, self._scene.writer(place))
            return await to_thread(parts, self.pair)
        except TableFault as fault:
            self.is_void = self._is_rebound()
            self.finding = self.finding.but(problem=Problem.of(fault))
            return []

    async def take(self, part: Part, scan: Scan | SeawayError) -> list[Part]:
        """Returns what is left of the part."""
        if isinstance(scan, SeawayError):
            await self._fail(scan)
            return []
        self._add(rows=scan.rows)
        try:
            if len(scan.suspects) and not self.is_over:
                await self._judge(await recheck(self.pair, scan.suspects, self._scene.following))
        except TableFault as fault:
            await self._fail(fault)
        return [] if scan.goes_on_after is None else [replace(part, after=scan.goes_on_after)]

    def notes(self) -> list[str]:
        if not hasattr(self, "pair"):
            return []
        pair, name = self.pair, self.place.label
        left_out = [c.name for c in pair.table.carried if c.name not in (*pair.compared, pair.soft_delete)]
        notes = [f"{name}: {', '.join(left_out)} cannot be worked out again, and is not compared."] * bool(left_out)
        return notes + [f"{name}: the target may hold other rows too, which are left alone."] * pair.rules.shared

    async def _judge(self, verdict: Verdict) -> None:
        pair, scene = self.pair, self._scene
        self._add(undecided=len(verdict.undecided))
        if not len(verdict.identities) or await self._has_changed():
            return
        missing, surplus, different = pair.rules.count(verdict.identities, verdict.source, verdict.target)
        self._add(missing=missing, surplus=surplus, different=different)
        if room := MAX_EXAMPLES - len(self.finding.examples):
            found = await to_thread(examples, pair, verdict, room)
            self.finding = self.finding.but(examples=(*self.finding.examples, *found)[:MAX_EXAMPLES])
        if not scene.errand.repair:
            return
        if not (pair.comparable.is_mendable if scene.stream else pair.comparable.apply):
            scene.notes.append(f"{self.place.label}: this kind of target is not repaired. Copy the table again.")
            return
        if scene.stream and not pair.rules.keyed:  # The log could not be replayed over rows without a key.
            if pair.rules.shared:
                scene.notes.append(f"{self.place.label} has no key and shares its target, so it is not repaired.")
            self.wants_new_copy = not pair.rules.shared
            return
        may_delete = not pair.rules.shared and not (pair.soft_delete and scene.stream is None)
        after = await self._repair(verdict, may_delete)
        undecided = [after.undecided]
        if scene.stream and len(after.identities):  # A failover may have taken back what was just read.
            after = await self._repair(after, may_delete)
        wrong = distinct(np.concatenate([after.identities, after.undecided, *undecided]))
        left = sum(pair.rules.count(wrong, verdict.source, verdict.target))
        self._add(repaired=missing + surplus + different - left)

    async def _repair(self, verdict: Verdict, may_delete: bool) -> Verdict:
        """Returns what is still wrong."""
        pair, scene = self.pair, self._scene
        if refusal := await repair(pair, verdict, scene.mender(self.place, pair), may_delete):
            scene.notes.append(f"{self.place.label}: a row could not be repaired. {refusal.cause}")
        if scene.stream:
            # Then either the cache has all that was read, and no server without it is accepted, or one has taken over.
            await scene.stream.reach_present()
        return await recheck(pair, verdict.rows, scene.following)

    async def _fail(self, error: SeawayError) -> None:
        if not self.is_over and not await self._has_changed():
            self.finding = self.finding.but(problem=Problem.of(error))
            self.is_void = not isinstance(error, TableFault)

    async def _has_changed(self) -> bool:
        """A change of schema, a new copy or a pause makes rows differ that are not wrong."""
        if await to_thread(self.place.source_has_changed) or self._is_rebound():
            cause = f"{self.place.label} cannot be verified, because its schema has changed on the source."
            fix = "Run the command again." if self._scene.stream else "Run the job again."
            self.finding = Finding(table=self.place.label, problem=Problem(cause=cause, fix=fix))
            self.is_void = self._scene.stream is not None
        return self.is_over

    def _is_rebound(self) -> bool:
        scene, place = self._scene, self.place
        now = scene.binding.targets[place.sink].get(place.target.table.id)
        is_same = now is not None and now.table == place.target.table and self._copy == self._copy_in(scene, place)
        return not is_same or (scene.stream is not None and self._copy is None)

    def _add(self, **counts: int) -> None:
        self.finding = self.finding.but(**{name: getattr(self.finding, name) + n for name, n in counts.items()})

    @staticmethod
    def _copy_in(scene: Scene, place: Place) -> str | None:
        """Names the copy that the log is being applied to."""
        state = scene.stream.states.get(place.target.table.id) if scene.stream else None
        return state.load_id if state and state.phase in FOLLOWING else None
