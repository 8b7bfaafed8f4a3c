"""A scope as conditions in SQL."""

from collections.abc import Callable

from seaway.verify.protocols import Range, Scope


def conditions(scope: Scope, name: Callable[[str], str], literal: Callable[[str, str], str | None]) -> list[str]:
    """`literal` spells a column's value, or gives None for one that the column cannot hold."""
    if scope is None:
        return []
    if isinstance(scope, Range):
        bounds = [(sign, bound) for sign, bound in ((">=", scope.start), ("<", scope.below)) if bound is not None]
        return [f"{name(scope.column)} {sign} {literal(scope.column, bound)}" for sign, bound in bounds]
    rows = ([literal(column, text) for column, text in zip(scope.columns, row, strict=True)] for row in scope.values)
    tuples = ", ".join(f"({', '.join(map(str, row))})" for row in rows if None not in row)
    return [f"({', '.join(map(name, scope.columns))}) IN ({tuples})" if tuples else "false"]
