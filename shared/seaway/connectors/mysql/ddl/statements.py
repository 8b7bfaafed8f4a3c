"""Tells which tables a logged statement may change, without knowing them."""

from enum import Enum
from typing import NamedTuple

from seaway.connectors.mysql.ddl.tokens import InDoubt, Session, Sort, TableName, Tokens

_DML_MODIFIERS = ("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO", "HISTORY")


class Kind(Enum):
    OTHER = "other"
    DDL = "ddl"
    TRUNCATE = "truncate"
    DML = "dml"  # Its rows are not in the log.


class Statement(NamedTuple):
    kind: Kind
    tables: frozenset[TableName] | None = frozenset()  # None: any table.


class Action(Enum):
    NOTHING = "nothing"
    ALTER = "alter"
    ALTER_IGNORE = "alter ignore"
    CREATE = "create"
    CREATE_IF_MISSING = "create if missing"
    CREATE_INDEX = "create index"
    DROP = "drop"
    DROP_DATABASE = "drop database"
    DROP_INDEX = "drop index"
    RENAME = "rename"
    REPAIR = "repair"
    TRUNCATE = "truncate"
    WRITE = "write"
    CALL = "call"


_KINDS = {Action.NOTHING: Kind.OTHER, Action.TRUNCATE: Kind.TRUNCATE, Action.WRITE: Kind.DML, Action.CALL: Kind.DML}


def classify(text: str, session: Session) -> Statement:
    """Never fails."""
    tokens = Tokens(text, session)
    action = read_start(tokens)
    try:
        tables = _tables(action, tokens)
    except InDoubt:
        tables = None
    return Statement(_KINDS.get(action, Kind.DDL), None if tables is None else frozenset(tables))


def read_start(tokens: Tokens) -> Action:
    """Reads the words that say what sort of statement it is."""
    while tokens.take("SET STATEMENT"):
        while not (tokens.at_end or tokens.take("FOR")):
            tokens.next()
    if tokens.session.is_mariadb and tokens.sees("ANALYZE") and tokens.peek(1).keyword != "TABLE":
        tokens.take("ANALYZE FORMAT = JSON", "ANALYZE")  # It runs the statement that follows.
    if tokens.sees("INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD DATA", "LOAD XML", "WITH"):
        return Action.WRITE
    match tokens.take("ALTER", "CREATE", "DROP", "RENAME", "TRUNCATE", "REPAIR", "SELECT", "DO", "CALL"):
        case "ALTER":
            tokens.take("ONLINE")
            action = Action.ALTER_IGNORE if tokens.take("IGNORE") else Action.ALTER
            tokens.take("ONLINE")
            return action if tokens.take("TABLE IF EXISTS", "TABLE") else Action.NOTHING
        case "CREATE":
            return _creation(tokens)
        case "DROP":
            dropped = tokens.take("TABLE", "TABLES", "DATABASE", "SCHEMA", "INDEX")
            tokens.take("IF EXISTS")
            others = {"": Action.NOTHING, "TABLE": Action.DROP, "TABLES": Action.DROP, "INDEX": Action.DROP_INDEX}
            return others.get(dropped, Action.DROP_DATABASE)
        case "RENAME" if tokens.take("TABLE", "TABLES"):
            tokens.take("IF EXISTS")
            return Action.RENAME
        case "TRUNCATE":
            tokens.take("TABLE")
            return Action.TRUNCATE
        case "REPAIR" if tokens.take("TABLE", "TABLES"):
            return Action.REPAIR
        case "SELECT" | "DO" | "CALL":  # Logged only if a stored function has written something.
            return Action.CALL
    return Action.NOTHING


def _creation(tokens: Tokens) -> Action:
    replaces = tokens.take("OR REPLACE")
    if tokens.take("TABLE"):
        return Action.CREATE_IF_MISSING if tokens.take("IF NOT EXISTS") else Action.CREATE
    if replaces and tokens.take("DATABASE", "SCHEMA"):
        return Action.DROP_DATABASE
    is_index = tokens.sees("INDEX", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR")
    return Action.CREATE_INDEX if is_index else Action.NOTHING


def _tables(action: Action, tokens: Tokens) -> list[TableName] | None:
    match action:
        case Action.NOTHING:
            return []
        case Action.CALL | Action.DROP_DATABASE:
            return None
        case Action.WRITE:
            return _written(tokens)
        case Action.CREATE_INDEX | Action.DROP_INDEX:
            while not tokens.take("ON"):
                tokens.next()
        case Action.ALTER | Action.ALTER_IGNORE:
            return [tokens.table(), *_also_altered(tokens)]
        case Action.RENAME:
            return [name for pair in renamed_pairs(tokens) for name in pair]
    tables = [tokens.table()]
    while tokens.take(","):
        tables.append(tokens.table())
    return tables


def renamed_pairs(tokens: Tokens) -> list[tuple[TableName, TableName]]:
    pairs: list[tuple[TableName, TableName]] = []
    while not pairs or tokens.take(","):
        old = tokens.table()
        tokens.skip_wait()
        tokens.expect("TO")
        pairs.append((old, tokens.table()))
    return pairs


def _also_altered(tokens: Tokens) -> list[TableName]:
    """A new name, and the table that trades rows with a partition."""
    tables = []
    while not tokens.at_end:
        if tokens.take("RENAME COLUMN", "RENAME INDEX", "RENAME KEY"):
            continue
        if tokens.take("RENAME TO", "RENAME AS", "RENAME =", "RENAME", "TABLE"):
            tables.append(tokens.table())
        else:
            tokens.skip()
    return tables


def _written(tokens: Tokens) -> list[TableName]:
    while not (verb := tokens.take("INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD")):
        tokens.skip()
    if verb == "LOAD":
        while not tokens.take("INTO TABLE"):
            tokens.next()
    while tokens.take(*_DML_MODIFIERS):
        pass
    if verb not in ("UPDATE", "DELETE"):
        return [tokens.table()]
    # Any of the joined tables may be written. Aliases and columns count too, which errs on the safe side.
    tables, depth = [], 0
    while not (tokens.at_end or (depth == 0 and tokens.sees("SET", "WHERE"))):
        if tokens.peek().sort not in (Sort.WORD, Sort.NAME) or tokens.sees("FROM", "JOIN", "USING", "AS", "ON"):
            depth += {"(": 1, ")": -1}.get(tokens.next().keyword, 0)
        elif tokens.peek(1).keyword == "." and tokens.peek(2).keyword == "*":
            tokens.next()
        else:
            tables.append(tokens.table())
    return tables
