"""Rows and schemas change at random from before the copy on, between every pair of databases."""

import itertools

import pytest

from seaway.model.progress import Phase
from tests.support.background import repeating
from tests.support.waiting import wait_for
from tests.support.workload import Workload, values_in

KINDS = ("postgresql", "mysql", "mariadb")
QUICK = {("postgresql", "mysql"), ("mysql", "postgresql")}
PAIRS = [
    pytest.param(*pair, seed, marks=() if pair in QUICK else pytest.mark.slow)
    for seed, pair in enumerate(itertools.product(KINDS, KINDS))
]


@pytest.mark.parametrize(("source", "target", "seed"), PAIRS)
def test_the_target_ends_equal(lab_for, source, target, seed):
    lab = lab_for(source, target)
    with lab.source.session() as cursor:
        workload = Workload(lab.source, cursor, seed)
        with repeating(workload.step, pause_s=0.03) as steps:
            lab.submit(split_rows=100)
            lab.until(lambda status: status.problems or Phase.LIVE in {table.state for table in status.tables})
            enough = len(steps) + 250
            wait_for(lambda: len(steps) > enough)
    lab.settle()
    assert len(workload.done) >= 4
    for table in lab.source.tables():
        assert values_in(lab.target, table) == values_in(lab.source, table), table
    lab.cli("verify", lab.name)
