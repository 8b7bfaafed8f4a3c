import numpy as np
import pyarrow as pa

from seaway.model.datatypes import parse_type
from seaway.model.tables import Column, TableSchema
from seaway.rows.arrow_types import arrow_type
from seaway.transforms.protocols import Computed, Given
from seaway.transforms.sql.transform import Sql, SqlOptions


def sql(query):
    return Sql(SqlOptions.parse({"query": query}, "Sql transform"))


def table(**types):
    return TableSchema(id="t", name="t", columns=tuple(Column(name=name, type=type) for name, type in types.items()))


def bind(query, **types):
    (step,) = sql(query).bind(table(**types))
    return step


def run(query, **columns):
    """Each column is its type and values. Returns the same for the output."""
    step = bind(query, **{name: type for name, (type, _) in columns.items()})
    # Sliced, as a batch's columns often are.
    arrays = {n: pa.array([v[-1], *v], arrow_type(parse_type(type)))[1:] for n, (type, v) in columns.items()}
    count = len(next(iter(arrays.values()))) if arrays else 1
    given = Given({name: arrays[name] for name in step.reads}, np.zeros(count, np.uint8))
    computed = step.compute(given) if step.compute else Computed()
    rows = np.arange(count) if computed.rows is None else computed.rows
    found = {}
    for column in step.table.columns:
        name = column.name
        values = arrays[step.copied[name]].take(rows) if name in step.copied else computed.columns[name]
        values.validate(full=True)
        assert (values.type, len(values)) == (arrow_type(column.data_type), len(rows))
        found[name] = (column.type, values.to_pylist())
    return found


def values_of(expression, **columns):
    return run(f"select {expression} as x from t", **columns)["x"][1]
