"""Alters the targets of tables that have stopped at a change of schema, one at a time, while the others flow."""

import asyncio
from asyncio import to_thread
from typing import NoReturn

from seaway.connectors.protocols import Alteration, EvolvingSink
from seaway.errors import TableFault, Transient
from seaway.model.base import Problem
from seaway.model.evolution import ChangeKind
from seaway.model.plans import Evolution
from seaway.model.progress import Phase, TableState
from seaway.planner.binding import Target
from seaway.planner.evolution import after_fault, evolve
from seaway_worker.journal import ManifestJournal
from seaway_worker.streams.stream import Stream

_TRY_AGAIN_AFTER_S = 1


async def alter_tables(stream: Stream) -> NoReturn:
    def due() -> list[str]:
        return [table_id for table_id, state in stream.states.items() if state.phase is Phase.ALTERING]

    while True:
        await stream.until(lambda: bool(due()))
        for table_id in due():
            target, state = stream.binding.targets[0][table_id], stream.states[table_id]
            try:
                await _alter(stream, target, state)
            except TableFault as fault:
                await stream.journal.save_table(target.table, after_fault(stream.binding.plan, state, fault))
            except Transient as error:  # Such as a lock on this table, which must not hold up the others.
                if isinstance(stream.journal, ManifestJournal):
                    raise  # Only a new attempt can find out whether its checkpoint was completed.
                stream.states[table_id] = state.but(problem=Problem.of(error))
                await asyncio.sleep(_TRY_AGAIN_AFTER_S)
            stream.attempt.reporter.progress()
            stream.announce()


async def _alter(stream: Stream, target: Target, state: TableState) -> None:
    journal, plan, sink, table = stream.journal, stream.binding.plan, stream.binding.sinks[0], target.table
    change, state = state.pending, state.but(phase=Phase.CATCHING_UP, pending=None, problem=None)
    if change is None:  # It has become exact, and so can have its unique indexes.
        assert isinstance(sink, EvolvingSink)
        same = Alteration(table, table, {column.name: column.name for column in table.columns}, {})
        await journal.call(sink.alter, stream.writer, same, state := state.but(phase=Phase.LIVE))
        stream.states[table.id] = state
        stream.rebind(stream.binding)
        return
    stream.attempt.reporter.schema_changed(target, change)
    drops = change.kind is ChangeKind.DROP and plan.drops_tables and plan.evolution is Evolution.EVOLVE
    if drops and len(target.flows) == 1 and isinstance(sink, EvolvingSink):
        await journal.call(sink.drop, stream.writer, table)
    evolved = await to_thread(evolve, stream.binding, target, change, stream.attempt.worker.settings)
    state = state.but(origin=evolved.origin, recipe=evolved.target.recipe)
    await journal.alter(evolved, state)
    del stream.states[table.id]
    stream.states[evolved.target.table.id] = state
    stream.rebind(evolved.binding)
