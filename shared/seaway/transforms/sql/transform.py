"""The Sql transform: one SELECT, in SeaTunnel's dialect, over each row of a table."""

from dataclasses import replace
from typing import Annotated, Literal

from seaway.errors import BadInput
from seaway.jobs.options import Options, UpperCase, named
from seaway.model.datatypes import Kind
from seaway.model.tables import Column, TableSchema
from seaway.transforms.protocols import Step
from seaway.transforms.sql.compiler import Scope
from seaway.transforms.sql.conditions import conditions_of
from seaway.transforms.sql.nodes import ColumnValue, Node
from seaway.transforms.sql.program import Explosion, Program
from seaway.transforms.sql.registry import TEST
from seaway.transforms.sql.syntax import read_query

MAX_QUERY_CHARACTERS = 200_000


class SqlOptions(Options):
    query: str = named("query", max_length=MAX_QUERY_CHARACTERS, description="One `SELECT ... FROM name [WHERE ...]`.")
    engine: Annotated[Literal["ZETA", "INTERNAL"], UpperCase] = named(
        "engine", default="ZETA", description="The dialect. Both names mean the same."
    )


class Sql:
    options_model = SqlOptions

    def __init__(self, options: SqlOptions) -> None:
        self._query = read_query(options.query)

    def bind(self, table: TableSchema) -> list[Step]:
        query = self._query
        inputs = {c.name: ColumnValue(c.name, c.data_type, c.name, c.unbounded) for c in table.columns}
        scope, explosions = self._exploded(Scope(table, query.table, inputs))
        # WHERE means the input column, even if a view reuses its name.
        where = replace(scope, columns={**scope.columns, **inputs})
        tests = [(conjunct, TEST.accept(where.compile(conjunct))) for conjunct in query.conjuncts]
        early = [(conjunct, test) for conjunct, test in tests if test.reads <= inputs.keys()]
        late = [test for _, test in tests if not test.reads <= inputs.keys()]
        others = [*(test for _, test in tests), *(explosion.array for explosion in explosions)]
        outputs = self._selected(scope, others)
        copied = {n: v.slot for n, v in outputs.items() if isinstance(v, ColumnValue) and v.slot in inputs}
        computed = {name: node for name, node in outputs.items() if name not in copied}
        columns = tuple(
            table.column(copied[name]).but(name=name) if name in copied else Column(name=name, type=str(node.type))
            for name, node in outputs.items()
        )
        nodes = [*others, *computed.values()]
        offered = [conditions_of(conjunct, where) for conjunct, _ in early]
        step = Step(
            table.but(columns=columns),
            copied,
            Program([test for _, test in early], explosions, late, computed) if nodes else None,
            reads=frozenset(slot for node in nodes for slot in node.reads if slot in inputs),
            filters=bool(tests) or not all(explosion.outer for explosion in explosions),
            repeats=bool(explosions),
            conditions=tuple(dict.fromkeys(condition for found in offered for condition in found)),
            only_conditions=bool(offered) and all(offered) and not computed and not explosions,
            volatile=any(node.volatile for node in nodes),
            steady_rows=not any(node.volatile for node in others),
        )
        return [step]

    def _exploded(self, scope: Scope) -> tuple[Scope, list[Explosion]]:
        explosions = []
        for place, view in enumerate(self._query.views):
            array = scope.compile(view.array)
            if array.kind is not Kind.ARRAY:
                cause = f"EXPLODE needs an array, but {array.text[:200]} has the type {array.type}."
                raise BadInput(cause, "Make one with SPLIT or ARRAY.")
            element = ColumnValue(view.name, array.type.items[0], f"\0{place}")
            explosions.append(Explosion(array, element.slot, view.outer))
            scope = replace(scope, columns={**scope.columns, view.name: element})
        return scope, explosions

    def _selected(self, scope: Scope, others: list[Node]) -> dict[str, Node]:
        outputs: dict[str, Node] = {}
        written: set[str] = set()
        for item in self._query.items:
            if item is None:
                outputs |= {name: node for name, node in scope.columns.items() if name not in outputs}
            elif item.name in written:
                raise BadInput(f"The query gives two columns the name {item.name[:200]!r}.", "Rename one with AS.")
            else:
                outputs[item.name] = scope.compile(item.expression)
                written.add(item.name)
        # SeaTunnel adds a view's column by itself, so its users do not select it.
        used = frozenset().union(*(node.reads for node in (*outputs.values(), *others)))
        for view in self._query.views:
            if scope.columns[view.name].slot not in used:
                outputs.setdefault(view.name, scope.columns[view.name])
        return outputs
