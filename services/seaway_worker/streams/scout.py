"""Compares a stream's plan with its source's catalog: for changes that the log has not shown, and for new tables."""

import asyncio
import logging
from asyncio import to_thread
from collections import ChainMap
from collections.abc import Mapping
from typing import NoReturn

from seaway.errors import Transient
from seaway.jobs.newcomers import admit_tables
from seaway.model.evolution import SchemaChange
from seaway.model.plans import TablePlan
from seaway.model.progress import Phase, TableState
from seaway.model.public import EventType
from seaway.model.tables import TableSchema
from seaway_worker.preflight import discover
from seaway_worker.streams.stream import Stream

_TRY_AGAIN_AFTER_S = 2
_ASK_AGAIN_AFTER_S = 5
_log = logging.getLogger(__name__)


class Scout:
    def __init__(self, stream: Stream, reported_edition: int) -> None:
        self._stream, self._reported_edition = stream, reported_edition
        self._surveyed: str | None = None  # The last catalog that held no news.

    @property
    def is_content(self) -> bool:
        stream = self._stream
        is_reported = self._reported_edition == stream.binding.plan.edition
        is_current = self._surveyed == stream.catalog and stream.surveys_done == stream.surveys_asked
        return is_current and is_reported and not stream.has_stale_tables

    async def keep_watch(self) -> NoReturn:
        stream = self._stream
        while True:
            await stream.until(lambda: stream.is_settled and not self.is_content)
            try:
                await self._survey()
            except Transient as error:  # The cache can be applied without the source.
                _log.warning("Pipeline %s cannot look at its tables. %s", stream.binding.plan.id, error)
                await asyncio.sleep(_TRY_AGAIN_AFTER_S)
            stream.announce()

    async def _survey(self) -> None:
        stream, catalog, plan = self._stream, self._stream.catalog, self._stream.binding.plan
        asked, found = stream.surveys_asked, await discover(stream.attempt.worker, stream.source)
        wanted = stream.source.matching(found)
        current = ChainMap({table.id: table for table in wanted}, found.by_id)
        kept, new = self._sorted_out(wanted)
        changed = await self._changed(current)
        if changed or new or len(kept) < len(plan.tables):
            # The catalog is ahead of the log, which may yet explain it: a new name may be an old table's.
            await stream.reach_present()
            async with stream.held():
                if stream.binding.plan.edition != plan.edition or not stream.is_settled:
                    return
                if changed := await self._changed(current):
                    await stream.store(changed)
                    return
            await self._replan(*self._sorted_out(wanted))
        if self._reported_edition != plan.edition:
            stream.attempt.reporter.found(plan.tables)
        self._surveyed, self._reported_edition, stream.surveys_done = catalog, plan.edition, asked

    async def _changed(self, current: Mapping[str, TableSchema]) -> dict[str, TableState]:
        """The states of the live tables that are not as the catalog has them."""
        stream, cursor = self._stream, self._stream.cursor
        live = {t: state for t, state in stream.states.items() if state.phase is Phase.LIVE}
        flows = [flow for table_id in live for flow in stream.binding.targets[0][table_id].flows]

        def difference(known: TableSchema) -> SchemaChange | None:
            return stream.source.difference(known, current[known.id]) if known.id in current else SchemaChange.drop()

        changes = await to_thread(lambda: {f.table.id: found for f in flows if (found := difference(f.origin))})
        return {
            table_id: live[table_id].but(phase=Phase.ALTERING, pending=change, cursor=cursor, horizon=cursor.position)
            for table_id, change in changes.items()
        }

    def _sorted_out(self, wanted: list[TableSchema]) -> tuple[list[TablePlan], list[TableSchema]]:
        """The entries that go on as they are, and the tables that are to be copied."""
        stream = self._stream
        stale = [target for t, target in stream.binding.targets[0].items() if stream.states[t].phase is Phase.STALE]
        ending = {flow.identity for target in stale for flow in target.flows}
        kept = [entry for entry in stream.binding.plan.tables if not entry.problem and entry.identity not in ending]
        ids, names = {entry.table.id for entry in kept}, {entry.table.path for entry in kept}
        return kept, [table for table in wanted if table.id not in ids and table.path not in names]

    async def _replan(self, kept: list[TablePlan], new: list[TableSchema]) -> None:
        """Returns only if the plan can stay as it is."""
        plan, reporter = self._stream.binding.plan, self._stream.attempt.reporter
        admitted = await to_thread(
            admit_tables, plan.but(tables=tuple(kept)), new, self._stream.attempt.worker.settings
        )
        kept_identities = {entry.identity for entry in kept}
        before = {e.table.path: e.problem for e in plan.tables if e.problem or e.identity not in kept_identities}
        if all(before.values()) and before == {entry.table.path: entry.problem for entry in admitted}:
            return
        staying = {table.path for table in new}
        gone = [entry.table.full_name for entry in plan.tables if entry.table.path in before.keys() - staying]
        notes = [
            f"{name} has left the job: it was dropped, or has a name that the job does not cover." for name in gone
        ]
        notes += [f"{table.full_name} has joined the job." for table in new if table.path not in before]
        reporter.say(EventType.NOTE, notes)
        while True:  # Until the plan's next revision ends this.
            reporter.found((*kept, *admitted))
            await asyncio.sleep(_ASK_AGAIN_AFTER_S)
