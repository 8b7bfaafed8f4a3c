"""A flow is one source table's way to one target, with its steps fused into a single pass.

Columns live in slots: a source column under its own name, a computed one under a name that no column can have.
Renaming and dropping then cost nothing, and a step that only does that disappears.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from seaway.connectors.protocols import Condition, Selection
from seaway.model.tables import TableSchema
from seaway.transforms.protocols import Marks, Step

_UNDECIDED = Selection(())
_COMPUTED = "\0"


def is_computed(slot: str) -> bool:
    return slot.startswith(_COMPUTED)


@dataclass(frozen=True)
class Stage:
    """A step that has work to do."""

    label: str
    step: Step
    given: TableSchema
    reads: Mapping[str, str]  # Each input column's slot.
    writes: Mapping[str, str]  # Each computed column's slot.
    conditions: tuple[Condition, ...]  # On slots.
    live: frozenset[str] = frozenset()  # The slots that are still needed after it.

    @property
    def changes_rows(self) -> bool:
        step = self.step
        return step.filters or step.repeats or step.to_inserts or bool(step.dropped_kinds)


@dataclass(frozen=True)
class Flow:
    source: int
    origin: TableSchema  # As its source describes it.
    generation: int
    table: TableSchema  # As it is after the last step.
    slots: Mapping[str, str]  # For each of that table's columns.
    stages: tuple[Stage, ...] = ()
    labels: tuple[str, ...] = ()  # Of every step, also those that were fused away.
    selection: Selection = _UNDECIDED  # What its source is asked for. Set by `optimise`.
    identity: str = ""  # Of its source table in the plan.
    recipe: tuple[str, ...] = ()  # Of each step that does something to its rows.

    @classmethod
    def start(cls, source: int, origin: TableSchema, generation: int, table: TableSchema) -> "Flow":
        return cls(source, origin, generation, table, {column.name: column.name for column in table.columns})

    def then(self, label: str, step: Step, recipe: str = "") -> "Flow":
        names = [column.name for column in step.table.columns]
        writes = {name: f"{_COMPUTED}{len(self.labels)}.{name}" for name in names if name not in step.copied}
        stage = Stage(
            label,
            step,
            self.table,
            {name: self.slots[name] for name in step.reads},
            writes,
            tuple(replace(condition, column=self.slots[condition.column]) for condition in step.conditions),
        )
        is_inert = not stage.changes_rows and not writes and step.copied == {name: name for name in self.slots}
        return replace(
            self,
            recipe=self.recipe if is_inert else (*self.recipe, step.recipe or recipe),
            table=_with_keys(step, self.table),
            slots={name: writes.get(name) or self.slots[step.copied[name]] for name in names},
            stages=(*self.stages, stage) if writes or stage.changes_rows else self.stages,
            labels=(*self.labels, label),
        )

    @property
    def carried_slots(self) -> dict[str, str]:
        """Of the columns that the target is given, in their order."""
        return {column.name: self.slots[column.name] for column in self.table.carried}

    @property
    def read_columns(self) -> tuple[str, ...]:
        """The source's columns that some stage reads."""
        slots = (slot for stage in self.stages for slot in stage.reads.values())
        return tuple(dict.fromkeys(slot for slot in slots if not is_computed(slot)))

    @property
    def keeps_key(self) -> bool:
        """Whether the target's key is the source's, untouched."""
        return bool(self.origin.key) and {self.slots[name] for name in self.table.key} == set(self.origin.key)

    @property
    def changes_rows(self) -> bool:
        return any(stage.changes_rows for stage in self.stages)

    @property
    def volatile_slots(self) -> set[str]:
        """Those that may get another value from the same source row."""
        slots: set[str] = set()
        for stage in self.stages:
            if stage.step.volatile or slots.intersection(stage.reads.values()):
                slots.update(stage.writes.values())
        return slots

    @property
    def volatile_filter(self) -> Stage | None:
        """A stage that may let a source row through at one time, and not at another."""
        slots = self.volatile_slots
        for stage in self.stages:
            step = stage.step
            is_unsteady = (step.volatile and not step.steady_rows) or slots.intersection(stage.reads.values())
            if is_unsteady and (step.filters or step.repeats):
                return stage
        return None

    @property
    def marks(self) -> Marks | None:
        """By the target's names."""
        names = {slot: name for name, slot in self.slots.items()}
        for stage in self.stages:
            if marks := stage.step.marks:
                return Marks(*(names.get(stage.writes.get(name, ""), "") for name in astuple(marks)))
        return None

    @property
    def soft_delete(self) -> str:
        """The target's column that is true for a deleted row, if such rows stay."""
        return marks.deleted if (marks := self.marks) else ""

    @property
    def passes_bytes(self) -> bool:
        """Whether the source's columns, as selected, are the target's."""
        return not self.stages and self.selection.columns == tuple(self.carried_slots.values())


def optimise(flows: Sequence[Flow], can_apply: Callable[[Condition], bool]) -> list[Flow]:
    """For all flows from one source table, which share one read of it."""
    offers = [[condition for condition in _pushable(flow) if can_apply(condition)] for flow in flows]
    pushed = tuple(dict.fromkeys(c for c in offers[0] if all(c in offer for offer in offers)))
    pruned = [_pruned(flow, set(pushed)) for flow in flows]
    columns = tuple(dict.fromkeys(name for _, needed in pruned for name in needed))
    selection = Selection(columns or (flows[0].origin.carried[0].name,), pushed)
    return [replace(flow, selection=selection) for flow, _ in pruned]


def _pushable(flow: Flow) -> list[Condition]:
    """A condition cannot pass a stage that judges rows by another rule, which must still see them all."""
    found = []
    for stage in flow.stages:
        found += [condition for condition in stage.conditions if not is_computed(condition.column)]
        if stage.step.filters and not stage.step.only_conditions:
            break
    return found


def _pruned(flow: Flow, pushed: set[Condition]) -> tuple[Flow, list[str]]:
    """Without the stages that nothing needs, and with the source columns that the rest do."""
    live = dict.fromkeys(flow.carried_slots.values())
    stages: list[Stage] = []
    for stage in reversed(flow.stages):
        done_by_source = stage.step.only_conditions and pushed.issuperset(stage.conditions)
        if not done_by_source and (stage.changes_rows or not live.keys().isdisjoint(stage.writes.values())):
            stages.insert(0, replace(stage, live=frozenset(live)))
            live = {slot: None for slot in (*live, *sorted(stage.reads.values())) if slot not in stage.writes.values()}
    return replace(flow, stages=tuple(stages)), list(live)


def _with_keys(step: Step, given: TableSchema) -> TableSchema:
    """A key survives under its new names. One whose column is computed anew may now come twice."""
    columns = {column.name for column in step.table.columns}
    recomputed = {name: name for name in columns if name not in step.copied}
    renamed = recomputed | {old: new for new, old in reversed(list(step.copied.items()))}
    renamed |= {old: new for new, old in step.copied.items() if old == new}

    def mapped(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(renamed[name] for name in names) if renamed.keys() >= set(names) and not step.repeats else ()

    keeps_deleted = step.to_inserts or step.marks or (given.changelog and step.dropped_kinds)
    untouched = set(step.copied.values()).issuperset((*given.key, *given.primary_key))
    return step.table.but(
        key=mapped(given.key),
        primary_key=mapped(given.primary_key),
        key_is_enforced=given.key_is_enforced and untouched and not keeps_deleted,
        constraints=tuple(
            constraint.but(columns=names, descending=mapped(constraint.descending))
            for constraint in given.constraints
            if (names := mapped(constraint.columns))
        ),
        changelog=given.changelog and not step.to_inserts,
    )
