"""Every function's values. A line is an expression of the columns a, b, c and d, their types, and the result's type.

Each row after it holds the arguments and then the result.
"""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime

N, NAN, INF, BIG = None, math.nan, math.inf, 2**63 - 1
T = datetime.fromisoformat
DAY = date.fromisoformat
NOON, LEAP = T("2023-03-05T12:30:45.678901"), T("2024-02-29T23:59:00")
INSTANT = datetime(2024, 7, 1, 20, 0, tzinfo=UTC)


@dataclass(frozen=True)
class Fails:
    reason: str


ZERO, OVERFLOW, MISFIT = Fails("divides by zero"), Fails("does not fit"), Fails("not a value of the type")
CASES = []


def case(expressions, types, *rows):
    """`|` separates expressions that mean the same."""
    given, result = types.split("->")
    CASES.extend((expression, given.split(), result.strip(), rows) for expression in expressions.split(" | "))
