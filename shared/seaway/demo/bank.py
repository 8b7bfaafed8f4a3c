"""A small bank that is always in balance, as a load that shows any half of a transaction."""

import contextlib
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psycopg2

OPENING_BALANCE = 1000


def open_bank(url: str, accounts: int) -> None:
    with contextlib.closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(
            """CREATE TABLE accounts (id int PRIMARY KEY, holder text NOT NULL, balance bigint NOT NULL);
            CREATE TABLE transfers (payer int, payee int, amount int, made_at timestamptz DEFAULT now());
            ALTER TABLE transfers REPLICA IDENTITY FULL;
            INSERT INTO accounts SELECT id, 'holder ' || md5(id::text), %s FROM generate_series(1, %s) id;
            ANALYZE accounts""",
            (OPENING_BALANCE, accounts),
        )


@contextlib.contextmanager
def transfers(url: str, accounts: int, per_second: float) -> Iterator[None]:
    """Moves money between accounts while the block runs. Each transfer changes both tables in one transaction."""
    done = threading.Event()

    def work() -> None:
        choices, due = random.Random(1), time.monotonic()
        with contextlib.closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
            connection.autocommit = True
            while not done.wait(due - time.monotonic()):
                payer, payee = choices.sample(range(1, accounts + 1), 2)
                cursor.execute(
                    """UPDATE accounts SET balance = balance - %(amount)s WHERE id = %(payer)s;
                    INSERT INTO transfers VALUES (%(payer)s, %(payee)s, %(amount)s);
                    UPDATE accounts SET balance = balance + %(amount)s WHERE id = %(payee)s""",
                    {"payer": payer, "payee": payee, "amount": choices.randint(1, 99)},
                )
                due += 1 / per_second

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        try:
            yield
        finally:
            done.set()
        working.result()


def fingerprint(url: str, table: str) -> tuple[int, int]:
    """The number of rows, and a sum of hashes over all their values that does not depend on their order."""
    with contextlib.closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*), coalesce(sum(hashtextextended(t::text, 0)), 0) FROM {table} t")
        count, total = cursor.fetchall()[0]
        return count, int(total)
