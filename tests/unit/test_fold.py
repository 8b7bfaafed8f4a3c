"""Folding, against applying the same changes one row at a time."""

import random
from collections import Counter

import pytest

from seaway.changes.batch import Op
from seaway.changes.fold import can_fold, fold_keyed, fold_keyless
from tests.unit.pgoutput import UNCHANGED, Change, batch_of, rows_of

# Few values, so that rows collide; some read alike once joined, or are taken for NULL.
VALUES = ["", "1", "11", "None", None]
KEYS = [("a",), ("a", "b"), ("a", "b", "c")]


def history(rng, key):
    """Returns the changes, and the source's rows before each of them and after the last."""
    rows, changes, states = {}, [], [{}]
    while len(changes) < 45:
        new = {name: rng.choice(VALUES[:3]) for name in key} | {name: rng.choice(VALUES) for name in "xy"}
        op = rng.choices([Op.INSERT, Op.UPDATE, Op.DELETE], [3, 5, 2])[0] if rows else Op.INSERT
        old = None if op is Op.INSERT else rows[rng.choice(list(rows))]
        logged = new
        if op is Op.UPDATE and rng.random() < 0.6:
            new |= {name: old[name] for name in key}
            kept = [name for name in "xy" if rng.random() < 0.5]
            new, logged = new | {name: old[name] for name in kept}, new | dict.fromkeys(kept, UNCHANGED)
        if op is not Op.DELETE and rows.get(key_of(new, key), old) is not old:
            continue
        if old:
            del rows[key_of(old, key)]
        if op is not Op.DELETE:
            rows[key_of(new, key)] = new
        changes.append(Change(op, old, None if op is Op.DELETE else logged))
        states.append(dict(rows))
    return changes, states


def key_of(row, key):
    return tuple(row[name] for name in key)


def sets_of(changes, key, exact):
    batch = batch_of(changes, key, [*key, "x", "y"])
    assert can_fold(batch, key)
    folded = fold_keyed(batch, key, exact)
    return [rows_of(rows.columns, rows.unchanged) for rows in (folded.deleted, folded.updated, folded.inserted)]


def apply_sets(target, key, deleted, updated, inserted):
    touched = [key_of(row, key) for row in deleted + updated + inserted]
    assert len(touched) == len(set(touched))
    assert not any(key_of(row, key) in target or UNCHANGED in row.values() for row in inserted)
    result = {k: row for k, row in target.items() if k not in touched}
    for row in updated + inserted:
        known = target.get(key_of(row, key))
        if known or UNCHANGED not in row.values():
            result[key_of(row, key)] = {n: known[n] if value is UNCHANGED else value for n, value in row.items()}
    return result


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("key", KEYS, ids="".join)
def test_folded_sets_take_the_target_to_where_the_source_is(key, exact):
    for seed in range(60):
        rng = random.Random(seed)
        changes, states = history(rng, key)
        start, end = sorted(rng.sample(range(len(states)), 2))
        assert apply_sets(states[start], key, *sets_of(changes[start:end], key, exact)) == states[end], seed


@pytest.mark.parametrize("key", KEYS, ids="".join)
def test_replaying_over_a_copy_whose_rows_are_of_different_ages_ends_as_the_source(key):
    for seed in range(60):
        rng = random.Random(seed)
        changes, states = history(rng, key)
        start, middle = sorted(rng.sample(range(len(changes)), 2))
        every_key = sorted({k for state in states for k in state})
        target = {k: row for k in every_key if (row := rng.choice(states[start:]).get(k))}
        for part in (changes[start:middle], changes[middle:]):
            target = apply_sets(target, key, *sets_of(part, key, exact=False))
        assert target == states[-1], seed


def test_a_row_that_comes_and_goes_costs_an_exact_target_nothing():
    row = {"a": "1", "x": "v", "y": None}
    changes = [Change(Op.INSERT, after=row), Change(Op.DELETE, before=row)]
    assert sets_of(changes, ("a",), exact=True) == [[], [], []]
    assert sets_of(changes, ("a",), exact=False) == [[{"a": "1"}], [], []]


def test_a_value_stays_unchanged_only_if_no_update_set_it_even_to_null():
    updates = [{"a": "1", "x": None, "y": UNCHANGED}, {"a": "1", "x": UNCHANGED, "y": UNCHANGED}]
    assert sets_of([Change(Op.UPDATE, {"a": "1"}, row) for row in updates], ("a",), True) == [[], [updates[0]], []]


def test_a_row_that_moves_and_leaves_a_value_out_cannot_be_folded():
    moved = Change(Op.UPDATE, {"a": "1"}, {"a": "2", "x": UNCHANGED})
    assert not can_fold(batch_of([moved], ["a"], ["a", "x"]), ("a",))


@pytest.mark.parametrize("columns", ["x", "xy", "xyz"])
def test_a_keyless_fold_has_the_net_effect_on_a_multiset(columns):
    def counted(rows):
        return Counter(key_of(row, columns) for row in rows)

    for seed in range(100):
        rng = random.Random(seed)
        rows = [{name: rng.choice(VALUES) for name in columns} for _ in range(rng.randrange(20))]
        before, changes = counted(rows), []
        for _ in range(rng.choice([1, 2, 30])):
            op = rng.choice([Op.INSERT, Op.UPDATE, Op.DELETE]) if rows else Op.INSERT
            old = None if op is Op.INSERT else rows.pop(rng.randrange(len(rows)))
            new = None if op is Op.DELETE else {name: rng.choice(VALUES) for name in columns}
            rows += [new] if new else []
            changes.append(Change(op, old, new))
        removed, copies, added = fold_keyless(batch_of(changes, columns, columns))
        removals = [(key_of(row, columns), n) for row, n in zip(rows_of(removed.columns, {}), copies, strict=True)]
        assert Counter(removals) == Counter((before - counted(rows)).items()), seed
        assert counted(rows_of(added.columns, {})) == counted(rows) - before, seed
