"""The pre-flight check for tables that join a running pipeline. One that fails it does not keep out the others."""

from collections import defaultdict
from collections.abc import Sequence

from seaway.errors import BadInput, SeawayError, Transient
from seaway.jobs.preflight import check_newest_tables
from seaway.model.base import Problem
from seaway.model.plans import PipelinePlan, TablePlan
from seaway.model.tables import TableSchema
from seaway.planner.binding import Binding, bind
from seaway.settings import Settings

_THEN = "Then run `seaway resync` on the table."


def admit_tables(plan: PipelinePlan, tables: Sequence[TableSchema], settings: Settings) -> list[TablePlan]:
    """Returns an entry for each, of generation 0. One that cannot be followed has the problem."""
    generation = max((entry.generation for entry in plan.tables), default=1) + 1
    entries = [TablePlan(table=table, generation=generation) for table in tables]
    problems: dict[str, Problem | None] = {}
    if entries and _problem(plan, entries, settings):
        for group in _by_target(plan, entries, settings):
            problems |= dict.fromkeys((entry.table.id for entry in group), _problem(plan, group, settings))
    return [TablePlan(table=table, generation=0, problem=problems.get(table.id)) for table in tables]


def bind_what_fits(plan: PipelinePlan, settings: Settings) -> Binding:
    """After an update, a table as it was last known may not suit the new transforms. It is then looked up again."""
    try:
        return bind(plan, settings)
    except BadInput:
        if not plan.source_id:
            raise

    def alone(entry: TablePlan) -> TablePlan:
        try:
            bind(plan.but(tables=(entry,)), settings)
        except BadInput as error:
            return entry.but(problem=Problem(cause=error.cause, fix=error.fix))
        return entry

    return bind(plan.but(tables=tuple(map(alone, plan.tables))), settings)


def _problem(plan: PipelinePlan, entries: list[TablePlan], settings: Settings) -> Problem | None:
    try:
        check_newest_tables(bind(plan.but(tables=(*plan.tables, *entries)), settings))
    except Transient:
        raise
    except SeawayError as error:
        return Problem(cause=error.cause, fix=f"{error.fix} {_THEN}".lstrip())
    return None


def _by_target(plan: PipelinePlan, entries: list[TablePlan], settings: Settings) -> list[list[TablePlan]]:
    """Shards stand or fall together, since a copy of only some would take the others' rows out of the target."""
    groups: dict[tuple[str, ...], list[TablePlan]] = defaultdict(list)
    for entry in entries:
        try:
            groups[tuple(bind(plan.but(tables=(entry,)), settings).targets[0])].append(entry)
        except SeawayError:
            groups["", entry.table.id].append(entry)
    return list(groups.values())
