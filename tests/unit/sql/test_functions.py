import math
import re
from pathlib import Path

import pytest

from seaway.errors import BadInput
from seaway.transforms.protocols import BadValue
from seaway.transforms.sql.registry import FUNCTIONS
from seaway.transforms.sql.syntax import Apply, read_query
from tests.unit.sql.cases import CASES, Fails
from tests.unit.sql.running import run

each_case = pytest.mark.parametrize(("expression", "types", "result", "rows"), CASES, ids=[case[0] for case in CASES])


def comparable(values):
    return ["NaN" if isinstance(value, float) and math.isnan(value) else value for value in values]


def on_columns(expression, types, rows):
    columns = {
        name: (type, [row[i] for row in rows]) for i, (name, type) in enumerate(zip("abcd", types, strict=False))
    }
    type, values = run(f"select {expression} as x from t", **columns)["x"]
    return type, comparable(values)


def spelled(value, type):
    if type.startswith("array"):
        items = ", ".join(spelled(item, type[6:-1]) for item in value or [])
        return f"array({items})" if value else f"case when false then array({spelled(0, type[6:-1])}) end"
    if value is None:
        return f"cast(null as {type})"
    text = "'" + (value.decode() if isinstance(value, bytes) else str(value)).replace("'", "''") + "'"
    return text if type == "string" else f"cast({text} as {type})"


def can_be_spelled(value):
    return value not in ([], b"\xff")


@each_case
def test_a_function_gives_its_values_on_columns(expression, types, result, rows):
    good = [row for row in rows if not isinstance(row[-1], Fails)]
    for batch in [*([row] for row in good), *([good * 2] if types else [])]:
        assert on_columns(expression, types, batch) == (result, comparable(row[-1] for row in batch))
    for row in rows:
        if isinstance(row[-1], Fails):
            with pytest.raises(BadValue, match=row[-1].reason):
                on_columns(expression, types, [*good, row, *good])


@each_case
def test_a_function_gives_its_values_on_constants(expression, types, result, rows):
    for *arguments, expected in (row for row in rows if all(map(can_be_spelled, row[:-1]))):
        texts = dict(zip("abcd", map(spelled, arguments, types), strict=False))
        constant = re.sub(r"'[^']*'|\b[a-d]\b", lambda word, texts=texts: texts.get(word[0], word[0]), expression)
        if isinstance(expected, Fails):
            with pytest.raises((BadValue, BadInput), match=expected.reason):
                on_columns(constant, ["int"], [(1,)])
        else:
            assert on_columns(constant, ["int"], [(1,), (2,)]) == (result, comparable([expected] * 2)), constant


def functions_in(expression):
    if isinstance(expression, Apply):
        yield expression.function
        for argument in expression.arguments:
            yield from functions_in(argument)


def test_every_function_has_a_case():
    queries = (read_query(f"select {expression} from t") for expression, *_ in CASES)
    assert {name for query in queries for name in functions_in(query.items[0].expression)} == set(FUNCTIONS)


def test_the_manual_names_every_function():
    manual = (Path(__file__).parents[3] / "docs" / "sql.md").read_text()
    assert set(filter(str.isupper, FUNCTIONS)) - set(re.findall(r"\w+", manual)) == set()
