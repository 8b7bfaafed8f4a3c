"""Makes a target table follow its source's schema, in the transaction that records its new state."""

from collections.abc import Mapping
from dataclasses import replace

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import Rejected
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing import admission, dead_letters, indexes, layout, naming
from seaway.connectors.postgres.writing.attempts import refusal_of
from seaway.connectors.postgres.writing.ledger import LOCK, Ledger
from seaway.connectors.postgres.writing.reshaping import Reshaping, hindrance, needs_new_copy, reshape
from seaway.connectors.postgres.writing.target import Target, TargetColumn, TargetName, describe_target, ensure_schema
from seaway.connectors.postgres.writing.tenancy import Tenancy, evict, find_tenancy, record_alteration, tenancies
from seaway.connectors.protocols import Alteration, SchemaChanged
from seaway.errors import TableFault
from seaway.model.base import digest
from seaway.model.progress import TableState
from seaway.model.tables import TableSchema

_NAME_IS_TAKEN = ("42P07", "42710")


def alter(
    ledger: Ledger,
    options: JdbcSinkOptions,
    names: tuple[TargetName, TargetName],
    change: Alteration,
    state: TableState,
) -> None:
    """`names` are the table's, before and after."""
    connection, before, after = ledger.connection, change.before, change.after
    # Swapping two names, or replacing a column with its like, must not happen twice.
    mark = digest(before.model_dump_json(), after.model_dump_json(), change.kept, change.fills, state.cut, state.exact)
    done = find_tenancy(ledger, after.id, lock=True)
    tenancy = done if before.id == after.id else find_tenancy(ledger, before.id, lock=True)
    is_new_version = before.version != after.version and done is not None and done.schema_version == after.version
    if done and (tenancy is None or tenancy is done) and (done.alteration == mark or is_new_version):
        ledger.save_tables({after.id: state})
        return
    target = describe_target(connection, names[0]) or describe_target(connection, names[1])
    if tenancy is None or target is None or (target.name != names[0] and target.oid != tenancy.target):
        raise SchemaChanged(f"The target table {names[0]} no longer exists.", "Run `seaway resync` on the job.")
    if target.name != names[1]:
        target = _moved(connection, target, names[1])
    is_created = tenancy.created_columns is not None
    old_table = naming.on_target(options, before, None if is_created else target)
    table = naming.on_target(options, after, None if is_created else target)
    old_names, new_names = _names(before, old_table), _names(after, table)
    stored, new = layout.from_json(tenancy.layout), layout.plan_layout(connection, options, after, table)
    old = {n: stored.get(n, plan) for n, plan in layout.plan_layout(connection, options, before, old_table).items()}
    kept = {new_names[name]: old_names[earlier] for name, earlier in change.kept.items()}
    fills = _fitted(options, target, table, new, {new_names[name]: text for name, text in change.fills.items()})
    if is_created and (table.primary_key, table.key) != (old_table.primary_key, old_table.key):
        target = _without_lost_key(connection, target, old_table, table, kept)
    is_shared = _has_others(ledger, target)
    target = reshape(connection, target, Reshaping(table, old, new, kept, is_created, fills, is_shared=is_shared))
    if is_created and not is_shared:
        _follow_indexes(connection, target, table, state.exact)
    elif not is_created:
        admission.check_fit(ledger.writer, table, target, is_mirror=False, awaits_key=False)
    if before.id != after.id:
        if done:
            evict(ledger, done)
        dead_letters.move(ledger, before.id, after.id, str(target.name))
    record_alteration(ledger, before.id, after, state, target.oid, new, mark)


def drop(ledger: Ledger, table: TableSchema, name: TargetName) -> None:
    connection, tenancy = ledger.connection, find_tenancy(ledger, table.id, lock=True)
    if tenancy is None:
        return
    target = describe_target(connection, name)
    if target and target.oid == tenancy.target:
        if tenancy.appending:
            raise TableFault(f"{name} may hold other rows too, so it is not dropped.", "Drop it yourself.")
        if error := refusal_of(connection, f"DROP TABLE {name.quoted}"):
            raise TableFault(f"The target table {name} cannot be dropped: {error.detail}.", "Drop it yourself.")
    dead_letters.clear(ledger, table.id)
    evict(ledger, tenancy)


def _names(given: TableSchema, shaped: TableSchema) -> dict[str, str]:
    return {own.name: column.name for own, column in zip(given.columns, shaped.columns, strict=True)}


def _has_others(ledger: Ledger, target: Target) -> bool:
    held: list[Tenancy] = tenancies(ledger.connection, target.oid)
    return any(tenancy.pipeline != ledger.writer.pipeline and tenancy.appending for tenancy in held)


def _moved(connection: Connection, target: Target, name: TargetName) -> Target:
    connection.run(LOCK)  # Another job may be after the same name.
    if describe_target(connection, name):
        raise needs_new_copy(target, f"its new name {name} is taken")
    statements, old = [], target.name
    if name.namespace != old.namespace:
        admission.check_schema_privilege(connection, name.namespace, "CREATE")
        ensure_schema(connection, name.namespace)
        passing = TargetName(old.namespace, f"_seaway_{target.oid}")  # Its old name may be taken there.
        statements.append(f"ALTER TABLE {old.quoted} RENAME TO {passing.name}")
        statements.append(f"ALTER TABLE {passing.quoted} SET SCHEMA {sql.name(name.namespace)}")
        old = replace(passing, namespace=name.namespace)
    statements.append(f"ALTER TABLE {old.quoted} RENAME TO {sql.name(name.name)}")
    if error := refusal_of(connection, "; ".join(statements)):
        raise needs_new_copy(target, error.detail) if error.code in _NAME_IS_TAKEN else hindrance(target, error)
    return replace(target, name=name)


def _fitted(
    options: JdbcSinkOptions, target: Target, table: TableSchema, new: layout.Layout, fills: Mapping[str, str | None]
) -> dict[str, str | None]:
    """As the rows' own values would be."""
    given = {name: text for name, text in fills.items() if text is not None}
    if not given:
        return {}
    from seaway.connectors.postgres.writing.fitting import Fitter

    columns = {name: TargetColumn(0, plan.type, plan.type, plan.type) for name, plan in new.items()}
    fitter = Fitter(options, table, replace(target, columns=columns))
    return {name: fitter.one_text(table.column(name), text) for name, text in given.items()}


def _without_lost_key(
    connection: Connection, target: Target, old: TableSchema, new: TableSchema, kept: Mapping[str, str]
) -> Target:
    """First, since it keeps its columns from taking NULL."""
    if tuple(kept.get(name) for name in new.primary_key) == old.primary_key:
        return target
    return indexes.drop_indexes(connection, target, [i for i in target.own_indexes if i.name == target.primary_key])


def _follow_indexes(connection: Connection, target: Target, table: TableSchema, exact: bool) -> None:
    target = indexes.drop_stale_indexes(connection, target, table)
    try:
        indexes.add_keys(connection, target, table, later_row_wins=False)
    except Rejected as error:
        raise needs_new_copy(target, error.detail) from None
    indexes.add_other_indexes(connection, target, table, exact)
