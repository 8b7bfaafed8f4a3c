"""Which of a server's tables a name or a pattern means. Does no I/O."""

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.catalog import is_own
from seaway.connectors.mysql.ddl.renames import is_scratch_table
from seaway.errors import BadInput
from seaway.jobs.patterns import TableIndex, is_glob
from seaway.model.tables import TableSchema


def qualified(patterns: Sequence[str], home: str) -> tuple[str, ...]:
    """`home` is the database meant by a pattern that names none. If it is empty, such a pattern means all."""
    return tuple(f"{home}.{pattern}" if home and "." not in pattern else pattern for pattern in patterns)


def narrowed(tables: Sequence[TableSchema], patterns: Sequence[str]) -> Sequence[TableSchema]:
    """Spares a look at every table if the patterns are plain names. For a wrong one, all are kept as hints."""
    index = TableIndex.of(tables)
    are_names = patterns and all(not is_glob(pattern) and index.spelt(pattern) for pattern in patterns)
    return index.spelt(*patterns) if are_names else tables


def candidates(tables: Sequence[TableSchema], home: str, patterns: Collection[str], regex: str) -> list[TableSchema]:
    """Those that qualified patterns or the expression may be tried on. A tool's scratch table must be named."""
    compiled = compiled_pattern(regex)
    names_database = "\\." in regex or "[.]" in regex

    def is_in_reach(table: TableSchema) -> bool:
        if table.database == home or not home or patterns:
            return True
        return bool(compiled.fullmatch(table.path)) and (names_database or not compiled.fullmatch(table.name))

    return [
        table
        for table in tables
        if not is_own(table.database, table.name)
        and is_in_reach(table)
        and (not is_scratch_table(table.name) or table.path in patterns or table.name in patterns)
    ]


def compiled_pattern(regex: str) -> re.Pattern[str]:
    try:
        return re.compile(regex, re.DOTALL)
    except (re.error, OverflowError, ValueError, RecursionError) as error:
        raise BadInput(f"The pattern {regex!r} is not a regular expression: {error}.", "Correct it.") from None


@contextlib.contextmanager
def hinting_at_grants(user: str, home: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        if "no table" not in error.cause:
            raise
        scope = sql.name(home) if home else "*"
        raise BadInput(
            error.cause,
            error.fix.replace("schema.", "database.")
            + f" Only tables that it may read are seen: GRANT SELECT ON {scope}.* TO {sql.literal(user)};",
        ) from None
