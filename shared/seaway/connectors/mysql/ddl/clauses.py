"""Reads the clauses of ALTER TABLE into a draft. Any that it does not know leaves it in doubt."""

import re

from seaway.connectors.mysql.ddl import indexes
from seaway.connectors.mysql.ddl.definitions import read_default, read_definition, with_default, with_details
from seaway.connectors.mysql.ddl.draft import Draft, Edit
from seaway.connectors.mysql.ddl.native_types import NativeType
from seaway.connectors.mysql.ddl.tokens import InDoubt, Sort, Tokens
from seaway.connectors.mysql.table_kinds import PRIMARY, constraints_of
from seaway.model.tables import Column

_HARMLESS_OPTIONS = (
    *("ALGORITHM", "LOCK", "AUTO_INCREMENT", "AUTOEXTEND_SIZE", "AVG_ROW_LENGTH", "CHECKSUM", "COMPRESSION"),
    *("DELAY_KEY_WRITE", "ENCRYPTED", "ENCRYPTION", "KEY_BLOCK_SIZE", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS"),
    *("PAGE_CHECKSUM", "PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL", "ROW_FORMAT", "STATS_AUTO_RECALC"),
    *("STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "TABLESPACE"),
)
_HARMLESS_WORDS = ("FORCE", "ENABLE KEYS", "DISABLE KEYS", "WITH VALIDATION", "WITHOUT VALIDATION")
_KEEPING_ROWS = tuple(f"{verb} PARTITION" for verb in ("ADD", "ANALYZE", "CHECK", "COALESCE", "OPTIMIZE", "REBUILD"))
_MOVING_ROWS = (
    *(f"{verb} PARTITION" for verb in ("DROP", "TRUNCATE", "EXCHANGE", "REPAIR", "DISCARD", "IMPORT", "CONVERT")),
    *("CONVERT TABLE", "DISCARD TABLESPACE", "IMPORT TABLESPACE"),
)
_CONSTRAINTS = ("PRIMARY KEY", "FOREIGN KEY", "CHECK", "UNIQUE")


def read_clauses(tokens: Tokens, draft: Draft) -> None:
    tokens.skip_wait()
    while not tokens.at_end:
        if not (tokens.take(",") or _partitioning(tokens, draft) or _option(tokens, draft)):
            verb = tokens.expect("ADD", "DROP", "MODIFY", "CHANGE", "RENAME", "ALTER")
            if verb in ("MODIFY", "CHANGE"):
                _redefine(tokens, draft, renames=verb == "CHANGE")
            else:
                {"ADD": _add, "DROP": _drop, "RENAME": _rename, "ALTER": _adjust}[verb](tokens, draft)


def _partitioning(tokens: Tokens, draft: Draft) -> bool:
    if operation := tokens.take(*_MOVING_ROWS):
        raise InDoubt(f"{operation} changed rows without logging them")
    operation = tokens.take(*_KEEPING_ROWS, "REORGANIZE PARTITION", "PARTITION BY", "REMOVE PARTITIONING")
    if operation == "REORGANIZE PARTITION" and not re.search(r"(?i)\bLESS\s+THAN\b", tokens.text):
        raise InDoubt("REORGANIZE PARTITION may have removed rows")  # Those that no new list has.
    if operation:
        draft.partitioned = operation != "REMOVE PARTITIONING"
        while not tokens.at_end:
            tokens.skip()
    return bool(operation)


def _option(tokens: Tokens, draft: Draft) -> bool:
    if tokens.take(*_HARMLESS_OPTIONS):
        tokens.take("=")
        tokens.next()
    elif tokens.take("COMMENT"):
        tokens.take("=")
        draft.comment = tokens.of_sort(Sort.STRING)
    elif tokens.take("ENGINE"):
        if (engine := tokens.setting()) != draft.engine.lower():
            raise InDoubt(f"its engine became {engine}")
    elif tokens.take("CONVERT TO"):
        draft.converts = True
    else:
        return bool(tokens.take("DEFAULT", *_HARMLESS_WORDS)) or draft.collating.read(tokens)
    return True


def _add(tokens: Tokens, draft: Draft) -> None:
    if tokens.sees("CONSTRAINT", "INDEX", "KEY", "FULLTEXT", "SPATIAL", "VECTOR INDEX", "VECTOR KEY", *_CONSTRAINTS):
        _add_constraint(tokens, draft)
        return
    if tokens.sees("SYSTEM VERSIONING", "PERIOD FOR", "PERIOD IF"):
        raise InDoubt
    tokens.take("COLUMN")
    is_optional = tokens.take("IF NOT EXISTS")

    def add_column() -> None:
        name = tokens.name()
        edit = Edit(None, definition := read_definition(tokens, name), _place(tokens))
        if is_optional and (draft.touches(name) or definition.index):
            raise InDoubt
        if not (is_optional and draft.old_column(name)):
            draft.edit(edit)

    if tokens.sees("("):
        tokens.listed(add_column)
    else:
        add_column()


def _add_constraint(tokens: Tokens, draft: Draft) -> None:
    name = (
        tokens.name()
        if tokens.take("CONSTRAINT IF NOT EXISTS", "CONSTRAINT") and not tokens.sees(*_CONSTRAINTS)
        else ""
    )
    kind = tokens.take(*_CONSTRAINTS, *indexes.KINDS)
    if kind == "CHECK":
        tokens.group()
        tokens.take("NOT ENFORCED", "ENFORCED")
        return
    tokens.take("INDEX", "KEY")
    is_optional = tokens.take("IF NOT EXISTS")
    index_name = "" if tokens.sees("(", "USING") else tokens.name()
    if kind == "FOREIGN KEY":
        name = name or (index_name if tokens.session.is_mariadb else "")
        added = indexes.read_foreign_key(tokens, name, draft.table.database)
    else:
        added = indexes.read_index(
            tokens, PRIMARY if kind == "PRIMARY KEY" else index_name or name, kind * (kind in indexes.KINDS)
        )
    name = added.name or (added.columns[0] if is_optional else "")
    known = constraints_of(draft.table) if is_optional else draft.constraints
    if not indexes.find(known, name, added.type == indexes.FOREIGN):
        draft.added.append(added)


def _drop(tokens: Tokens, draft: Draft) -> None:
    if tokens.sees("SYSTEM VERSIONING", "PERIOD FOR", "PERIOD IF"):
        raise InDoubt
    what = tokens.take("PRIMARY KEY", "FOREIGN KEY", "INDEX", "KEY", "CONSTRAINT", "CHECK", "COLUMN")
    is_optional = bool(tokens.take("IF EXISTS"))
    name = PRIMARY if what == "PRIMARY KEY" else tokens.name()
    if what in ("", "COLUMN"):
        tokens.take("RESTRICT", "CASCADE")
        if column := _existing(draft, name, is_optional):
            draft.edit(Edit(column.name, None))
    elif what != "CHECK":
        drop_constraint(draft, name, what)


def drop_constraint(draft: Draft, name: str, what: str) -> None:
    found = indexes.find(draft.constraints, name, foreign=what in ("FOREIGN KEY", "CONSTRAINT"))
    if not found and what == "CONSTRAINT":
        found = indexes.find([c for c in draft.constraints if c.type == indexes.UNIQUE], name)
    if found:
        draft.constraints.remove(found)


def _redefine(tokens: Tokens, draft: Draft, renames: bool) -> None:
    tokens.take("COLUMN")
    is_optional = bool(tokens.take("IF EXISTS"))
    name = tokens.name()
    definition, place = read_definition(tokens, tokens.name() if renames else name), _place(tokens)
    if column := _existing(draft, name, is_optional):
        draft.edit(Edit(column.name, definition, place))


def _rename(tokens: Tokens, draft: Draft) -> None:
    if not (what := tokens.take("COLUMN", "INDEX", "KEY")):
        tokens.take("TO", "AS", "=")
        draft.name = tokens.table()
        return
    is_optional = bool(tokens.take("IF EXISTS"))
    old, _, new = tokens.name(), tokens.expect("TO"), tokens.name()
    if what == "COLUMN":
        if column := _existing(draft, old, is_optional):
            draft.edit(Edit(column.name, column.but(name=new)))
    elif (index := indexes.find(constraints_of(draft.table), old)) in draft.constraints:
        draft.constraints[draft.constraints.index(index)] = index.but(name=new)


def _adjust(tokens: Tokens, draft: Draft) -> None:
    if tokens.take("INDEX", "KEY", "CHECK", "CONSTRAINT"):
        tokens.skip_clause()
        return
    tokens.take("COLUMN")
    is_optional = bool(tokens.take("IF EXISTS"))
    if not (column := _existing(draft, tokens.name(), is_optional)):
        tokens.skip_clause()
        return
    match tokens.expect("SET DEFAULT", "DROP DEFAULT", "SET VISIBLE", "SET INVISIBLE"):
        case "SET DEFAULT":
            changed = with_default(column, read_default(tokens, NativeType.of(column)))
        case "DROP DEFAULT":
            changed = with_default(column, "")
        case visibility:
            changed = with_details(column, invisible=visibility == "SET INVISIBLE")
    draft.edit(Edit(column.name, changed))


def _existing(draft: Draft, name: str, is_optional: bool) -> Column | None:
    column = draft.old_column(name)
    if column is None and (draft.touches(name) or not is_optional):
        raise InDoubt(f"a statement changed the column {name}, which it was not known to have")
    return column


def _place(tokens: Tokens) -> str | None:
    if tokens.take("AFTER"):
        return tokens.name()
    return "" if tokens.take("FIRST") else None
