"""What a transform implements.

A transform class has an `options_model` and is built from its options, which it checks as far as it can without a
table. It says which columns it copies and which it reads, so that the planner can prune, fuse and push down.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from seaway.connectors.protocols import Condition
from seaway.errors import BadValue as BadValue  # What `compute` raises. The runtime adds the transform and the table.
from seaway.model.tables import TableSchema
from seaway.rows.kinds import RowKind

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt

    from seaway.changes.arrays import Indices


@dataclass(frozen=True)
class Given:
    """One batch, as a step's `compute` sees it. It is never empty."""

    columns: Mapping[str, Any]  # The step's `reads`, each as one array of its column's Arrow type.
    kinds: npt.NDArray[np.uint8]  # A RowKind for each row.
    commit_times_us: Indices | None = None  # For changes from a log.

    def __len__(self) -> int:
        return len(self.kinds)


@dataclass(frozen=True)
class Computed:
    columns: Mapping[str, Any] = field(default_factory=dict)  # The output columns that are not copied.
    rows: Indices | None = None  # The input row of each output row, ascending; None if all go on, once each.


@dataclass(frozen=True)
class Marks:
    """The computed columns that a deleted row gets instead of being removed. Empty for one that is not wanted."""

    deleted: str
    operation: str = ""
    commit_time: str = ""


@dataclass(frozen=True)
class Step:
    """Makes one output table from one input table."""

    table: TableSchema  # Its key, primary key and constraints are worked out by the planner, from `copied`.
    copied: Mapping[str, str]  # For each output column that is an input column untouched, that one's name.
    compute: Callable[[Given], Computed] | None = None
    reads: frozenset[str] = frozenset()
    filters: bool = False  # `compute` may drop rows, or refuses some by a rule. It runs even if no column needs it.
    repeats: bool = False  # `compute` may make several rows of one.
    conditions: tuple[Condition, ...] = ()  # On input columns. Every row that goes on meets them all.
    only_conditions: bool = False  # `compute` does nothing but apply them.
    volatile: bool = False  # The same row may give another result next time.
    dropped_kinds: frozenset[RowKind] = frozenset()  # The runtime leaves out such rows, before `compute`.
    to_inserts: bool = False  # Every output row is an insert.
    derived: Mapping[str, str] = field(default_factory=dict)  # Columns computed from one other alone, null from null.
    marks: Marks | None = None
    recipe: str = ""  # The options that concern this table, if not all do. An update that changes them copies it again.
    steady_rows: bool = False  # Even if it is `volatile`, it makes as many rows of the same row every time.


class Transform(Protocol):
    def bind(self, table: TableSchema) -> list[Step]:
        """Usually one step; none drops the table. Outputs with the same path are merged. Raises BadInput."""


@runtime_checkable
class TransformWithRules(Transform, Protocol):
    def idle_rules(self, tables: Sequence[TableSchema]) -> list[str]:
        """Those that apply to none of these tables. At a job's start they are taken for mistakes."""


def unchanged(table: TableSchema) -> Step:
    return Step(table, {column.name: column.name for column in table.columns})
