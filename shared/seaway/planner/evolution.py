"""What a change of a source table's schema means for its target. Nothing here does I/O."""

from collections.abc import Iterable
from dataclasses import dataclass

from seaway.connectors.lakes.protocols import ReshapingSink
from seaway.connectors.protocols import Alteration, EvolvingSink, LogSource, SchemaChanged, schema_changed
from seaway.errors import BadInput, TableFault
from seaway.model.base import Problem
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.plans import Evolution, PipelinePlan, TablePlan
from seaway.model.progress import TableState
from seaway.model.tables import Column
from seaway.planner.binding import Binding, Target, bind
from seaway.planner.flows import Flow, is_computed
from seaway.settings import Settings


@dataclass(frozen=True)
class Evolved:
    binding: Binding
    target: Target
    origin: TablePlan
    alteration: Alteration | None  # None if the target table stays as it is.


def with_origins(plan: PipelinePlan, origins: Iterable[TablePlan | None]) -> PipelinePlan:
    """The target knows better than the coordinator which changes of schema it has followed."""
    newest = {origin.identity: origin for origin in sorted(filter(None, origins), key=lambda o: o.alterations)}

    def current(entry: TablePlan) -> TablePlan:
        origin = newest.get(entry.identity, entry)
        return origin.but(outdated=entry.outdated) if origin.alterations > entry.alterations else entry

    return plan.but(tables=tuple(map(current, plan.tables)))


def after_fault(plan: PipelinePlan, state: TableState, fault: TableFault) -> TableState:
    copies_again = isinstance(fault, SchemaChanged) and plan.source_id and plan.evolution is Evolution.EVOLVE
    return state.stale() if copies_again else state.paused(Problem.of(fault))


def evolve(binding: Binding, target: Target, change: SchemaChange, settings: Settings) -> Evolved:
    """Raises SchemaChanged where only a new copy will do, and TableFault where not even that would."""
    plan, old, source = binding.plan, target.flows[0], binding.sources[0]
    in_doubt = schema_changed(old.origin, change.cause)
    if change.kind is not ChangeKind.ALTER or change.after is None or len(target.flows) > 1:
        raise in_doubt
    if len(_targets_of(binding, old.identity)) > 1 or (
        isinstance(source, LogSource) and not source.matching([change.after])
    ):
        raise in_doubt
    if any(entry.table.id == change.after.id and entry.identity != old.identity for entry in plan.tables):
        raise in_doubt
    entry = next(entry for entry in plan.tables if entry.identity == old.identity)
    origin = entry.but(table=change.after, lineage=entry.identity, alterations=entry.alterations + 1)
    try:
        rebound = bind(with_origins(plan, [origin]), settings)
    except BadInput as error:
        raise TableFault(f"{in_doubt.cause} {error.cause}", f"{error.fix} Then run `seaway resync` on it.") from None
    found = _targets_of(rebound, old.identity)
    if len(found) != 1 or len(found[0].flows) > 1:
        raise in_doubt
    _refuse_to_reveal(old, found[0].flows[0], change)
    alteration = _alteration(old, found[0].flows[0], change)
    if alteration is None:
        raise in_doubt
    sink = binding.sinks[0]
    follows = isinstance(sink, EvolvingSink | ReshapingSink) and plan.evolution is not Evolution.PAUSE
    if not follows and _is_same(alteration):
        return Evolved(rebound, found[0], origin, None)
    if not follows or (plan.evolution is Evolution.ADD_ONLY and not _only_adds(alteration)):
        raise in_doubt
    return Evolved(rebound, found[0], origin, alteration)


def _targets_of(binding: Binding, identity: str) -> list[Target]:
    return [t for t in binding.targets[0].values() if any(flow.identity == identity for flow in t.flows)]


def _refuse_to_reveal(old: Flow, new: Flow, change: SchemaChange) -> None:
    """A rule that left a column out, or hashed it, goes by its name."""
    for name, before in change.kept.items():
        if name != before and name in new.slots.values() and before not in old.slots.values():
            raise TableFault(
                f"{old.origin.full_name} is paused, because {before} was renamed to {name}, "
                "and would now reach the target as it is.",
                "Name the new column in the job with `seaway update`, then run `seaway resync` on the table.",
            )


def _alteration(old: Flow, new: Flow, change: SchemaChange) -> Alteration | None:
    """None if the target's old rows would need values that only the source has."""
    for slot in new.read_columns:
        if change.kept.get(slot) != slot or old.origin.column(slot).type != new.origin.column(slot).type:
            return None
    slots = {column.name: old.slots.get(column.name, column.name) for column in old.table.columns}
    kept: dict[str, str] = {}
    fills: dict[str, str | None] = {}
    for column in new.table.columns:
        slot = new.slots.get(column.name, column.name)
        before = slot if is_computed(slot) else change.kept.get(slot)
        if names := [name for name, other in slots.items() if other == before]:
            kept[column.name] = column.name if column.name in names else names[0]
        elif slot in change.fills:
            fills[column.name] = change.fills[slot]
        elif not column.expression:
            return None
    if len(set(kept.values())) < len(kept) or tuple(kept.get(name) for name in new.table.key) != old.table.key:
        return None
    return Alteration(old.table, new.table, kept, fills)


def _is_same(alteration: Alteration) -> bool:
    before, after = ([(c.name, c.labels) for c in t.columns] for t in (alteration.before, alteration.after))
    return _only_adds(alteration) and before == after


def _only_adds(alteration: Alteration) -> bool:
    after = {column.name: column for column in alteration.after.columns}
    return alteration.before.id == alteration.after.id and all(
        alteration.kept.get(column.name) == column.name and _is_extended(column, after[column.name])
        for column in alteration.before.columns
    )


def _is_extended(before: Column, after: Column) -> bool:
    if before.labels:  # MySQL spells the labels in the type.
        return set(before.labels) <= set(after.labels)
    return (before.type, before.native_type, before.expression) == (after.type, after.native_type, after.expression)
