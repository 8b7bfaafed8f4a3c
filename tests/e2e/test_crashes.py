"""Every process is killed, under transfers between accounts."""

import random

import pytest

from seaway.demo.bank import OPENING_BALANCE, open_bank, transfers
from tests.support.background import repeating
from tests.support.waiting import wait_for

ACCOUNTS = 20_000
PROCESSES = ["coordinator", "catalog", "checkpoint", "capture", "worker", "jvm", "broker"]
SLOW = ("catalog", "checkpoint", "worker", "jvm", "broker")
# Both sums are zero unless a part of a transfer is missing, in either table.
IMBALANCE = f"""SELECT sum(balance - {OPENING_BALANCE}),
    sum((balance - {OPENING_BALANCE}) * id) - (SELECT sum(amount::bigint * (payee - payer)) FROM transfers)
    FROM accounts"""


def open_banks(lab):
    open_bank(lab.source.url, ACCOUNTS)
    lab.target.run("CREATE TABLE accounts (id int PRIMARY KEY, holder text NOT NULL, balance bigint NOT NULL)")


def await_progress(lab):
    made = lab.source.value("SELECT count(*) FROM transfers")
    wait_for(lambda: lab.target.value("SELECT count(*) FROM transfers") > made)


@pytest.mark.parametrize("process", [pytest.param(p, marks=[pytest.mark.slow] * (p in SLOW)) for p in PROCESSES])
def test_kill_during_the_copy_and_after_it_loses_nothing(lab, process):
    open_banks(lab)
    with transfers(lab.source.url, ACCOUNTS, per_second=100):
        with lab.target.gate("accounts", "NEW.id = 12345"):
            lab.submit(split_rows=1000)
            lab.target.held_at_gate()
            lab.kill(process)
        lab.settle()
        with repeating(lambda: lab.target.rows(IMBALANCE)[0], 0.05) as imbalances:
            await_progress(lab)
            lab.kill(process)
            await_progress(lab)
    lab.assert_replicated()
    assert set(imbalances) == {(0, 0)}


@pytest.mark.slow
def test_many_kills_in_a_random_order_lose_nothing(lab):
    order = random.Random(3).sample(3 * PROCESSES, 3 * len(PROCESSES))
    open_banks(lab)
    with transfers(lab.source.url, ACCOUNTS, per_second=200):
        lab.start()
        with repeating(lambda: lab.target.rows(IMBALANCE)[0], 0.05) as imbalances:
            for process in order:
                lab.kill(process)
            await_progress(lab)
    lab.assert_replicated()
    assert set(imbalances) == {(0, 0)}
