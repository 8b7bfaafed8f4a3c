"""What a logged statement does to one followed table. Whatever is in doubt has the table copied again."""

import re
from collections.abc import Iterator

from seaway.connectors.mysql.column_kinds import details_of
from seaway.connectors.mysql.ddl import indexes
from seaway.connectors.mysql.ddl.clauses import drop_constraint, read_clauses
from seaway.connectors.mysql.ddl.definitions import fill_of
from seaway.connectors.mysql.ddl.draft import Draft
from seaway.connectors.mysql.ddl.renames import after_renames
from seaway.connectors.mysql.ddl.retyping import keeps_values
from seaway.connectors.mysql.ddl.statements import Action, Kind, classify, read_start, renamed_pairs
from seaway.connectors.mysql.ddl.tokens import InDoubt, Session, TableName, Tokens
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.tables import Column, TableSchema

_STRICT = 1 << 21 | 1 << 22
# Under these, types or literals mean something else.
_ORACLE, _MAXDB, _PADDED_CHAR, _MARIADB_EMPTY_IS_NULL = 1 << 9, 1 << 12, 1 << 31, 1 << 32


def effect(text: str, session: Session, table: TableSchema) -> SchemaChange | Kind | None:
    """Kind.TRUNCATE if the table was emptied, and Kind.DML if its rows may have changed unlogged. Never fails."""
    name = session.folded((table.database, table.name))
    kind, tables = classify(text, session)
    if tables is not None and not any(_may_mean(written, name) for written in tables):
        return None
    if kind is Kind.DML:
        return kind
    tokens = Tokens(text, session)
    try:
        action = read_start(tokens)
        if action is Action.DROP_DATABASE:
            return SchemaChange.drop() if session.folded((tokens.name(), ""))[0] == name[0] else None
        if tables is None or "\ufffd" in text or re.match(r"(?is)\s*SET\s+STATEMENT\b.*\bsql_mode\b", text):
            raise InDoubt
        if session.thread_specific and action not in (Action.DROP, Action.CREATE, Action.CREATE_IF_MISSING):
            raise InDoubt("a statement changed either it or a temporary table of the same name")
        return _effect(action, tokens, name, table)
    except InDoubt as doubt:
        return SchemaChange.reload(str(doubt))
    except (ValueError, LookupError, ArithmeticError):  # Such as from a number of thousands of digits.
        return SchemaChange.reload(str(InDoubt()))


def _may_mean(written: TableName, name: TableName) -> bool:
    """A name that could not be decoded may be any that is not plain ASCII."""
    return all(a == b or ("\ufffd" in a and not b.isascii()) for a, b in zip(written, name, strict=True))


def _effect(action: Action, tokens: Tokens, name: TableName, table: TableSchema) -> SchemaChange | Kind | None:
    draft = Draft.of(table)
    match action:
        case Action.TRUNCATE:
            return Kind.TRUNCATE
        case Action.DROP:
            return SchemaChange.drop()
        case Action.CREATE_IF_MISSING:
            return None
        case Action.CREATE:
            raise InDoubt("it was created anew")
        case Action.ALTER_IGNORE | Action.REPAIR:
            raise InDoubt(f"{action.value.upper()} may have removed rows without logging them")
        case Action.RENAME:
            if isinstance(outcome := after_renames(name, renamed_pairs(tokens)), SchemaChange):
                return outcome
            draft.name = draft.name if outcome == name else outcome
        case Action.CREATE_INDEX:
            _create_index(tokens, draft)
        case Action.DROP_INDEX:
            drop_constraint(draft, tokens.name(), "INDEX")
        case _:
            if (altered := tokens.table()) != name:
                raise InDoubt(f"it took rows or its place from {'.'.join(altered)}")
            odd = _ORACLE | _MAXDB | _PADDED_CHAR | _MARIADB_EMPTY_IS_NULL * tokens.session.is_mariadb
            if tokens.session.sql_mode & odd:
                raise InDoubt("it was altered under an unusual sql_mode")
            read_clauses(tokens, draft)
            if isinstance(outcome := after_renames(name, [(name, tokens.session.folded(draft.name))]), SchemaChange):
                return outcome
    return _change(draft, bool(tokens.session.sql_mode & _STRICT))


def _create_index(tokens: Tokens, draft: Draft) -> None:
    kind = tokens.take(*indexes.KINDS)
    tokens.expect("INDEX")
    is_optional = tokens.take("IF NOT EXISTS")
    name = tokens.name()
    while not tokens.take("ON"):
        tokens.next()
    tokens.table()
    if not (is_optional and indexes.find(draft.constraints, name)):
        drop_constraint(draft, name, "INDEX")  # OR REPLACE.
        draft.added.append(indexes.read_index(tokens, name, kind))


def _change(draft: Draft, strict: bool) -> SchemaChange | None:
    before, (after, kept) = draft.table, draft.finish()
    fills = {column.name: fill_of(column) for column in after.columns if column.name not in kept}
    for name, origin in kept.items():
        _require_same_values(before.column(origin), after.column(name), strict)
    if tuple(map(kept.get, after.key)) != before.key:
        raise InDoubt(f"its key became ({', '.join(after.key)})" if after.key else "it lost its key")
    if after == before and all(kept.get(column.name) == column.name for column in after.columns):
        return None
    cause = ", ".join(_causes(before, after, kept)) or "its indexes, options or order of columns changed"
    return SchemaChange(kind=ChangeKind.ALTER, cause=cause, after=after, kept=kept, fills=fills)


def _require_same_values(old: Column, new: Column, strict: bool) -> None:
    if not keeps_values(old, new, strict):
        types = (f"{column.native_type[:100]} {column.collation}".strip() for column in (old, new))
        raise InDoubt(f"the column {new.name} went from {' to '.join(types)}, which may have changed values")
    if old.expression != new.expression:
        raise InDoubt(f"the column {new.name} is no longer generated")
    if details_of(new).get("auto_increment") and not details_of(old).get("auto_increment"):
        raise InDoubt(f"the column {new.name} became AUTO_INCREMENT, which may have changed values")
    # A TIMESTAMP takes the present time for a NULL, however strict the server is.
    if old.nullable and not new.nullable and (not strict or new.native_type.startswith("timestamp")):
        raise InDoubt(f"the column {new.name} became NOT NULL, which may have changed values")


def _causes(before: TableSchema, after: TableSchema, kept: dict[str, str]) -> Iterator[str]:
    if before.id != after.id:
        yield f"it was renamed to {after.full_name}"
    yield from (f"the column {c.name} was dropped" for c in before.columns if c.name not in kept.values())
    for column in after.columns:
        if column.name not in kept:
            yield f"the column {column.name} was added"
        elif kept[column.name] != column.name:
            yield f"the column {kept[column.name]} was renamed to {column.name}"
        elif before.column(column.name) != column:
            yield f"the column {column.name} was redefined"
