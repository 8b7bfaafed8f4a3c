"""What the source's users do meanwhile: bank transfers, changes to a table without a key, and DDL."""

import itertools
import random
import threading

import psycopg2

from seaway.demo.bank import open_bank
from tests.support.background import repeating

ACCOUNTS = 2000
STEADY_TABLES = ("accounts", "transfers", "visits")  # No DDL touches these, so nothing should copy them again.
STREAMED_TABLES = (*STEADY_TABLES, "notes")
COPIED_TABLES = ("ledger_2020", "visits_2020")

_TABLES = """
CREATE TABLE visits (branch int, purpose int);
ALTER TABLE visits REPLICA IDENTITY FULL;
INSERT INTO visits SELECT n % 7, n % 3 FROM generate_series(1, 500) n;
CREATE TABLE notes (id int PRIMARY KEY, body text);
CREATE TABLE ledger_2020 (id int PRIMARY KEY, entry text);
INSERT INTO ledger_2020 SELECT n, md5(n::text) FROM generate_series(1, 6000) n;
CREATE TABLE visits_2020 AS SELECT n % 100 AS branch FROM generate_series(1, 2000) n;
ANALYZE"""
_PAUSE_S = 0.03
_STEPS_BETWEEN_DDL = 200


class Workload:
    def __init__(self, source, seed):
        self._source, self._random = source, random.Random(seed)
        self._steps, self._turn = itertools.count(1), threading.Lock()
        self._connection = None
        self.transactions = self.schema_changes = 0
        open_bank(source.url, ACCOUNTS)
        source.run(_TABLES)

    def running(self):
        return repeating(self._step, _PAUSE_S)

    def paused(self):
        return self._turn

    def _step(self):
        with self._turn:
            try:
                self._transact(next(self._steps))
            except (psycopg2.OperationalError, psycopg2.InterfaceError):
                self._connection = None  # The source has crashed. The checks compare with whatever it kept.

    def _transact(self, step):
        if not self._connection:
            self._connection = psycopg2.connect(self._source.url)
            self._connection.autocommit = True
        cursor = self._connection.cursor()
        if step % _STEPS_BETWEEN_DDL == 0:
            cursor.execute(self._schema_change(cursor, step))
            self.schema_changes += 1
        else:
            cursor.execute(self._random.choice([self._transfer, self._transfer, self._visit, self._note])())
        self.transactions += 1

    def _transfer(self):
        (payer, payee), amount = self._random.sample(range(1, ACCOUNTS + 1), 2), self._random.randint(1, 99)
        return f"""UPDATE accounts SET balance = balance - {amount} WHERE id = {payer};
            INSERT INTO transfers VALUES ({payer}, {payee}, {amount});
            UPDATE accounts SET balance = balance + {amount} WHERE id = {payee}"""

    def _visit(self):
        """Most rows have equals, of which only one may change."""
        branch, purpose = self._random.randrange(7), self._random.randrange(3)
        one = f"ctid = (SELECT ctid FROM visits WHERE branch = {branch} LIMIT 1)"
        changes = [
            f"INSERT INTO visits VALUES ({branch}, {purpose})",
            f"UPDATE visits SET purpose = {purpose} WHERE {one}",
            f"DELETE FROM visits WHERE {one}",
        ]
        return self._random.choice(changes)

    def _note(self):
        key, body = self._random.randrange(300), self._random.getrandbits(40)
        if self._random.random() < 0.2:
            return f"DELETE FROM notes WHERE id = {key}"
        return f"INSERT INTO notes (id, body) VALUES ({key}, '{body}') ON CONFLICT (id) DO UPDATE SET body = '{body}'"

    def _schema_change(self, cursor, step):
        cursor.execute("SELECT * FROM notes LIMIT 0")
        extras = [column.name for column in cursor.description[2:]]
        changes = [f"ADD extra_{step} int DEFAULT {step}"] if len(extras) < 4 else []
        for name in extras[:1]:
            changes += [f"DROP {name}", f"RENAME {name} TO extra_{step}", f"ALTER {name} TYPE bigint"]
        return f"ALTER TABLE notes {self._random.choice(changes)}"
