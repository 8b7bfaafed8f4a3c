"""Changes a target table's columns from one layout to another. Grants, and the columns of users, stay."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import Rejected, RejectedValue
from seaway.connectors.postgres.writing import defaults
from seaway.connectors.postgres.writing.attempts import if_possible, refusal_of
from seaway.connectors.postgres.writing.column_types import holds, is_native, without_length
from seaway.connectors.postgres.writing.layout import ColumnPlan, Layout
from seaway.connectors.postgres.writing.target import Target, existing_target
from seaway.connectors.protocols import SchemaChanged
from seaway.errors import TableFault
from seaway.model.tables import Column, TableSchema

_NO_CAST = "42804"
_IN_THE_WAY = ("0A000", "2BP01", _NO_CAST)
_NOT_THE_OWNER = "42501"
_FAMILIES = (
    ("smallint", "integer", "bigint", "numeric", "real", "double precision"),
    ("text", "character varying", "json", "jsonb", "uuid", "inet", "bytea", "interval"),
    ("date", "timestamp without time zone", "timestamp with time zone"),
)


@dataclass(frozen=True)
class Reshaping:
    """All names are the target's."""

    table: TableSchema  # As it is to be.
    old: Layout
    new: Layout
    kept: Mapping[str, str]  # For each column that stays, its name before.
    is_created: bool  # By Seaway. A user's table keeps its own defaults, and any type that still serves.
    fills: Mapping[str, str | None] = field(default_factory=dict)
    is_empty: bool = False
    is_shared: bool = False  # It holds rows of others.


def needs_new_copy(target: Target, why: str) -> SchemaChanged:
    return SchemaChanged(
        f"The target table {target.name} cannot follow its source's change in place: {why}.",
        "Run `seaway resync` on the job to copy the table again as it is now.",
    )


def hindrance(target: Target, error: Rejected) -> TableFault:
    if error.code == _NOT_THE_OWNER:
        fix = f"Make the job's user its owner (ALTER TABLE {target.name.quoted} OWNER TO ...), or change it yourself."
    elif error.code in _IN_THE_WAY:
        fix = "Drop the view or foreign key that is in the way, make the change yourself, and create that again."
    else:
        fix = "Make the change yourself."
    return TableFault(
        f"The target table {target.name} cannot follow its source's change: {error.detail}.",
        f"{fix} Then run `seaway resync` on the job.",
    )


def reshape(connection: Connection, target: Target, change: Reshaping) -> Target:
    try:
        target = _drop_and_rename(connection, target, change)
        for column in sorted(change.table.columns, key=lambda column: column.expression is not None):
            _Column(connection, target, change, column).follow()
    except Rejected as error:
        raise hindrance(target, error) from None
    return existing_target(connection, target.name)


def _drop_and_rename(connection: Connection, target: Target, change: Reshaping) -> Target:
    """A user may have done some of this already."""
    present, alter = target.columns, f"ALTER TABLE {target.name.quoted}"
    renames = {old: new for new, old in change.kept.items() if old != new and old in present}
    staying = {old if old in present else new for new, old in change.kept.items()}
    dropped = [name for name in change.old if name in present and name not in staying]
    if (
        change.is_empty and change.is_created and change.old != change.new
    ):  # They would keep the columns that they read from changing.
        dropped += [name for name in staying if name in present and present[name].expression]
    for new, old in change.kept.items():
        if old not in present and new not in present and not (change.is_empty or change.new[new].expression):
            raise needs_new_copy(target, f"it has lost its column {old}")
        if old in renames and new in present and new not in (*renames, *dropped):
            raise needs_new_copy(target, f"{old} is renamed to {new}, and it has both")
    statements = []
    for name in sorted(dropped, key=lambda name: present[name].expression is None):
        stays = change.is_shared and name not in renames.values()
        statements.append(
            f"{alter} ALTER {sql.name(name)} DROP NOT NULL" if stays else f"{alter} DROP {sql.name(name)}"
        )
    # By way of other names, since two columns may swap theirs.
    statements += [f"{alter} RENAME {sql.name(old)} TO _seaway_{present[old].number}" for old in renames]
    statements += [f"{alter} RENAME _seaway_{present[old].number} TO {sql.name(new)}" for old, new in renames.items()]
    if not statements:
        return target
    connection.run("; ".join(statements))
    return existing_target(connection, target.name)


class _Column:
    def __init__(self, connection: Connection, target: Target, change: Reshaping, column: Column) -> None:
        self._connection, self._target, self._change, self._column = connection, target, change, column
        self._name, self._plan = sql.name(column.name), change.new[column.name]
        self._alter = f"ALTER TABLE {target.name.quoted}"
        self._this = f"{self._alter} ALTER {self._name}"

    def follow(self) -> None:
        change, name, plan = self._change, self._column.name, self._plan
        found, old = self._target.columns.get(name), change.old.get(change.kept.get(name, ""))
        if found is None:
            if change.is_created or not (old and old.expression and plan.expression):
                self._add()
        elif plan.expression:
            is_same = old and (old.expression == plan.expression or found.expression == plan.expression)
            if old and not (is_same and old.type == plan.type):
                self._connection.run(f"{self._alter} DROP {self._name}")
                self._add()
        else:
            if found.expression:
                self._connection.run(f"{self._this} DROP EXPRESSION")
            self._change_in_place(old)

    def _add(self) -> None:
        """A constant default reaches the old rows through the catalog alone."""
        plan, name = self._plan, self._column.name
        if plan.expression:
            self._connection.run(f"{self._alter} ADD {plan.definition(name)}")
            return
        fill = self._change.fills.get(name)
        is_required = not plan.nullable and (fill is not None or self._change.is_empty)
        definition = replace(plan, nullable=not is_required).definition(name)
        self._connection.run(f"{self._alter} ADD {definition} DEFAULT {sql.literal(fill)}; {self._this} DROP DEFAULT")
        if not plan.nullable and not is_required:
            self._require()
        defaults.add_defaults(self._connection, self._target.name, {name: plan})

    def _change_in_place(self, old: ColumnPlan | None) -> None:
        """`old` is None for a column that is new to the source, and that the user has added first."""
        change, name, plan = self._change, self._column.name, self._plan
        found, is_own = self._target.columns[name], change.is_created and old is not None
        is_retyped = old is not None and old.collated != plan.collated and (is_own or self._is_too_narrow(old))
        if is_own and not self._column.built_in:  # Another type may have taken the name.
            types = (f"{sql.literal(spelling)}::regtype" for spelling in (found.bare_type, plan.type))
            is_retyped |= self._connection.value(f"SELECT {' <> '.join(types)}")
        has_new_default = bool(is_own and old and not defaults.has_same_default(old, plan))
        # An identity follows its column's type by itself, and a default may not.
        has_new_default |= is_own and is_retyped and plan.counter in ("", "serial")
        if has_new_default:
            defaults.remove_default(self._connection, self._target.name, name)
        if is_retyped:
            self._retype()
        if old is None and not change.is_empty:
            self._fill()
        if plan.nullable and found.not_null and (is_own or (old and not old.nullable)):
            if_possible(self._connection, f"{self._this} DROP NOT NULL", f"NULL in {self._target.name}.{name}")
        elif not plan.nullable and not found.not_null and (is_own or (old and old.nullable)) and not change.is_shared:
            self._require()
        if has_new_default:
            defaults.add_defaults(self._connection, self._target.name, {name: plan})

    def _is_too_narrow(self, old: ColumnPlan) -> bool:
        """A user's own choice for another database's type stays, since each value is checked against it."""
        found, wanted = self._target.columns[self._column.name].full_type, self._plan.type
        if found == old.type.removeprefix("public."):
            return not self._change.is_shared or not holds(found, wanted)
        if found == wanted or holds(found, wanted):
            return False
        families = [next((f for f in _FAMILIES if without_length(t) in f), t) for t in (old.type, wanted)]
        return is_native(self._column) or families[0] != families[1]

    def _retype(self) -> None:
        """The server's own cast may need no rewrite. One to a type with a length would cut a value short."""
        statement = f"{self._this} TYPE {self._plan.collated}"
        if self._change.is_empty:
            self._connection.run(f"{statement} USING NULL")
            return
        error = refusal_of(self._connection, statement)
        if error and error.code == _NO_CAST:
            bare = self._connection.value(f"SELECT format_type({sql.literal(self._plan.type)}::regtype, -1)")
            error = refusal_of(self._connection, f"{statement} USING {self._name}::text::{bare}")
        if isinstance(error, RejectedValue):
            raise needs_new_copy(self._target, f"{self._column.name} is now {self._plan.type}, and {error.detail}")
        if error:
            raise error

    def _fill(self) -> None:
        name, target = self._column.name, self._target
        fill = sql.literal(self._change.fills.get(name))
        differs = f"{self._name}::text IS DISTINCT FROM {fill}::{target.columns[name].bare_type}::text"
        if not self._change.is_shared:
            self._connection.run(f"UPDATE {target.own_rows} SET {self._name} = {fill} WHERE {differs}")
        # Another writer has added it, and that one's rows may have other values by now.
        elif self._connection.value(
            f"SELECT true FROM {target.own_rows} WHERE {differs} AND {self._name} IS NULL LIMIT 1"
        ):
            raise needs_new_copy(target, f"it holds other rows too, and already has a column {name} with NULL in it")

    def _require(self) -> None:
        """Rows that the source has deleted and the target keeps may have no value."""
        what = f"NOT NULL on {self._target.name}.{self._column.name}"
        if_possible(self._connection, f"{self._this} SET NOT NULL", what)
