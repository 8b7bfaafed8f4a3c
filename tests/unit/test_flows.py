"""An optimised flow gives what its steps give one by one, on rows and on changes."""

import random
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Condition, Selection
from seaway.model.tables import Column, TableSchema
from seaway.planner.binding import Target
from seaway.planner.demands import check_followable
from seaway.planner.flows import Flow, optimise
from seaway.transforms.on_changes import changes_through
from seaway.transforms.on_rows import rows_through
from seaway.transforms.protocols import Computed, Step
from tests.unit.transforming import flows

NAMES = ["id", "a", "b", "c"]
ORIGIN = TableSchema(
    id="t",
    name="t",
    columns=tuple(Column(name=name, type="bigint") for name in NAMES),
    key=("id",),
    key_is_enforced=True,
    full_images=True,
)


@dataclass
class Sample:
    step: Step
    by_hand: object  # From a row to a list of rows.


def with_columns(table, names):
    return table.but(columns=tuple(Column(name=name, type="bigint") for name in names))


def project(rng, table, names):
    copied = dict(zip(rng.sample("uvwxyz", 4), rng.choices(names, k=rng.randint(1, 4)), strict=False))
    return Sample(Step(with_columns(table, copied), copied), lambda row: [{n: row[o] for n, o in copied.items()}])


def add(rng, table, names):
    one, other, new = rng.choice(names), rng.choice(names), rng.choice([*names, "sum"])
    step = Step(
        with_columns(table, dict.fromkeys([*names, new])),
        {name: name for name in names if name != new},
        lambda given: Computed({new: pc.add(given.columns[one], given.columns[other])}),
        frozenset((one, other)),
    )
    return Sample(step, lambda row: [row | {new: row[one] + row[other]}])


def keep_above(rng, table, names):
    name, limit, declared = rng.choice(names), rng.randrange(4), rng.random() < 0.7
    step = Step(
        table,
        dict(zip(names, names, strict=True)),
        lambda given: Computed(rows=np.flatnonzero(given.columns[name].to_numpy() > limit)),
        frozenset((name,)),
        filters=True,
        conditions=(Condition(name, ">", (str(limit),)),) * declared,
        only_conditions=declared,
    )
    return Sample(step, lambda row: [row] * (row[name] > limit))


def repeat(rng, table, names):
    name = rng.choice(names)
    step = Step(
        table,
        dict(zip(names, names, strict=True)),
        lambda given: Computed(rows=np.repeat(np.arange(len(given)), given.columns[name].to_numpy() % 3)),
        frozenset((name,)),
        repeats=True,
    )
    return Sample(step, lambda row: [row] * (row[name] % 3))


def random_flow(rng, origin=ORIGIN, makers=(project, add, add, keep_above, repeat)):
    flow, samples = Flow.start(0, origin, 1, origin), []
    for _ in range(rng.randint(0, 5)):
        samples.append(rng.choice(makers)(rng, flow.table, [column.name for column in flow.table.columns]))
        flow = flow.then("step", samples[-1].step)

    def by_hand(rows):
        for sample in samples:
            rows = [made for row in rows for made in sample.by_hand(row)]
        return [tuple(row[column.name] for column in flow.table.columns) for row in rows]

    return flow, by_hand


def random_row(rng, row_id):
    return {"id": row_id} | {name: rng.randrange(10) for name in NAMES[1:]}


def as_text(rows, names):
    return {name: pa.array([row and str(row[name]) for row in rows], pa.string()) for name in names}


@pytest.mark.parametrize("seed", range(200))
def test_flows_that_share_a_read_each_give_what_their_steps_give(seed):
    rng = random.Random(seed)
    rows = [random_row(rng, n) for n in range(30)]
    plain, models = zip(*(random_flow(rng) for _ in range(rng.choice([1, 1, 2, 3]))), strict=True)
    pushable = rng.sample(NAMES, 3)

    optimised = optimise(plain, lambda condition: condition.column in pushable)

    (selection,) = {flow.selection for flow in optimised}
    assert {condition.column for condition in selection.conditions} <= set(pushable)
    read = [row for row in rows if all(row[c.column] > int(c.values[0]) for c in selection.conditions)]
    source = BatchRows(lambda: [pa.record_batch(as_text(read, selection.columns))])
    for flow, by_hand in zip(optimised, models, strict=True):
        found = [row for batch in rows_through(flow, source).batches() for row in batch.to_pylist()]
        assert [tuple(map(int, row.values())) for row in found] == by_hand(rows)


def test_a_filter_and_a_projection_leave_nothing_to_compute():
    keep = Step(ORIGIN, dict(zip(NAMES, NAMES, strict=True)), None, frozenset("b"), filters=True)
    condition = Condition("b", ">", ("1",))
    flow = Flow.start(0, ORIGIN, 1, ORIGIN).then("Sql", replace(keep, conditions=(condition,), only_conditions=True))
    flow = flow.then("FieldMapper", Step(with_columns(ORIGIN, ["x", "key"]), {"x": "c", "key": "id"}))

    (pushed,), (kept,) = optimise([flow], lambda _: True), optimise([flow], lambda _: False)

    assert (pushed.passes_bytes, pushed.selection, pushed.table.key) == (
        True,
        Selection(("c", "id"), (condition,)),
        ("key",),
    )
    assert (kept.passes_bytes, kept.selection) == (False, Selection(("c", "id", "b")))


def random_changes(rng, table, full_images):
    """Applies them to `table`, which holds rows by id."""
    ops, before, after = [], [], []
    for _ in range(40):
        free = rng.choice([n for n in range(50) if n not in table])
        op = rng.choices(list(Op), [8, 10, 4, 0.3])[0] if table else Op.INSERT
        old = table.pop(rng.choice(list(table))) if op in (Op.UPDATE, Op.DELETE) else None
        new = random_row(rng, old["id"] if old and rng.random() < 0.7 else free) if op <= Op.UPDATE else None
        table.update({new["id"]: new} if new else {})
        if op is Op.TRUNCATE:
            table.clear()
        ops.append(op), before.append(old), after.append(new)
    order = np.arange(len(ops))
    old_rows = as_text(before, NAMES if full_images else ["id"])
    return ChangeBatch(np.array(ops, np.uint8), order, order, order, order, old_rows, as_text(after, NAMES), {})


@pytest.mark.parametrize("full_images", [True, False])
@pytest.mark.parametrize("seed", range(150))
def test_transformed_changes_turn_the_transformed_table_into_the_transformed_result(seed, full_images):
    rng = random.Random(seed)
    flow, by_hand = random_flow(rng, ORIGIN.but(full_images=full_images))
    while not full_images and (flow.changes_rows or not flow.keeps_key):
        flow, by_hand = random_flow(rng, ORIGIN.but(full_images=False))
    (flow,) = optimise([flow], lambda _: False)
    table = {n: random_row(rng, n) for n in range(8)}
    names, target = [column.name for column in flow.table.columns], by_hand(list(table.values()))

    changes = changes_through(flow, random_changes(rng, table, full_images))

    assert (np.diff(changes.commits) >= 0).all()
    matched_by = names if full_images else flow.table.key
    for n, op in enumerate(changes.ops):
        if op in (Op.UPDATE, Op.DELETE):
            old = {names.index(name): int(changes.before[name][n].as_py()) for name in matched_by}
            target.remove(next(row for row in target if all(row[place] == old[place] for place in old)))
        if op <= Op.UPDATE:
            target.append(tuple(int(changes.after[name][n].as_py()) for name in names))
        if op == Op.TRUNCATE:
            target.clear()
    assert Counter(target) == Counter(by_hand(list(table.values())))


def test_an_old_row_that_becomes_an_insert_has_its_own_values():
    (flow,) = flows("RowKindExtractor", {}, ORIGIN)
    old, new, order = dict.fromkeys(NAMES, 1), dict.fromkeys(NAMES, 2), np.arange(2)
    images = as_text([old, new], NAMES), as_text([new, None], NAMES)

    changes = changes_through(flow, ChangeBatch(np.array([Op.UPDATE, Op.DELETE], np.uint8), *[order] * 4, *images, {}))

    assert changes.ops.tolist() == [Op.INSERT] * 3
    expected = {name: ["1", "2", "2"] for name in NAMES} | {"row_kind": ["-U", "+U", "-D"]}
    assert {name: values.to_pylist() for name, values in changes.after.items()} == expected


@pytest.mark.parametrize(
    ("query", "mirrors"),
    [("select *, now() as seen from t where a > 1", True), ("select * from t where a < year(now())", False)],
)
def test_a_filter_that_reads_the_clock_is_noted_and_its_target_is_not_taken_for_a_mirror(query, mirrors):
    (flow,) = flows("Sql", {"query": query}, ORIGIN.but(changelog=True))

    notes = check_followable(None, None, [flow])

    assert Target(flow.table, (flow,)).mirrors is mirrors
    assert ["stays in the target" in note for note in notes] == ([] if mirrors else [True])
