"""Seeded random changes of rows and schemas for any database, and a comparison that is independent of the product."""

import datetime
import decimal
import itertools
import random
from collections import Counter

from tests.support.mysql import MySqlDatabase

# Each kind's type on PostgreSQL and on MySQL, and the kind that it can be widened to.
TYPES = {
    "int": ("int", "int", "bigint"),
    "bigint": ("bigint", "bigint", None),
    "text": ("varchar(40)", "varchar(40)", "long text"),
    "long text": ("varchar(200)", "varchar(200)", None),
    "money": ("numeric(12,3)", "decimal(12,3)", "much money"),
    "much money": ("numeric(20,3)", "decimal(20,3)", None),
    "real": ("float8", "double", None),
    "day": ("date", "date", None),
    "moment": ("timestamp(6)", "datetime(6)", None),
    "bytes": ("bytea", "varbinary(30)", None),
}
_PIECES = [*"ab'\"\\\t\n,%é漢🙂 ", "\\N", "NULL"]


class Workload:
    def __init__(self, database, cursor, seed):
        self._rng, self._cursor, self._is_mysql = random.Random(seed), cursor, isinstance(database, MySqlDatabase)
        self._numbers = itertools.count(1)
        self._tables = {}  # Each one's columns but `id`, with their kinds.
        self._keyless = set()
        self.done = Counter()
        for keyed in (True, True, True, False):
            self._create(keyed, rows=300)

    def step(self):
        """A transaction of a few changes, or one change of schema."""
        rng = self._rng
        if rng.random() < 0.04:
            alterations = self._add, self._add, self._drop, self._rename, self._widen, self._rename_table
            action = rng.choice([*alterations, self._truncate, self._another_table])
            action(rng.choice(list(self._tables)))
            self.done[action.__name__] += 1
            return
        self._cursor.execute("BEGIN")
        for _ in range(rng.randint(1, 5)):
            rng.choice([self._insert, self._insert, self._update, self._move, self._delete])(
                rng.choice(list(self._tables))
            )
        self._cursor.execute("ROLLBACK" if rng.random() < 0.05 else "COMMIT")

    def _insert(self, table, rows=1):
        columns = self._tables[table]
        values = [[self._id(table), *map(self._value, columns.values())] for _ in range(rows)]
        row = f"({', '.join(['%s'] * (len(columns) + 1))})"
        statement = f"INSERT INTO {table} ({', '.join(['id', *columns])}) VALUES {', '.join([row] * rows)}"
        self._cursor.execute(statement, [value for row in values for value in row])

    def _update(self, table):
        name, kind = self._rng.choice(list(self._tables[table].items()))
        self._cursor.execute(f"UPDATE {table} SET {name} = %s WHERE {self._some()}", [self._value(kind)])

    def _move(self, table):
        self._cursor.execute(f"SELECT min(id) FROM {table} WHERE {self._some()}")
        self._cursor.execute(f"UPDATE {table} SET id = %s WHERE id = %s", [self._id(table), self._cursor.fetchone()[0]])

    def _delete(self, table):
        self._cursor.execute(f"DELETE FROM {table} WHERE {self._some(one_in=150)}")

    def _add(self, table):
        name, kind = f"c{next(self._numbers)}", self._rng.choice(list(TYPES))
        default = self._value(kind) if kind != "bytes" else None
        self._cursor.execute(f"ALTER TABLE {table} ADD {name} {self._type(kind)} DEFAULT %s", [default])
        self._tables[table][name] = kind

    def _drop(self, table):
        if len(columns := self._tables[table]) > 1:
            name = self._rng.choice(list(columns))
            self._cursor.execute(f"ALTER TABLE {table} DROP COLUMN {name}")
            del columns[name]

    def _rename(self, table):
        columns = self._tables[table]
        old, new = self._rng.choice(list(columns)), f"c{next(self._numbers)}"
        self._cursor.execute(f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}")
        columns[new] = columns.pop(old)

    def _widen(self, table):
        columns = self._tables[table]
        if narrow := [name for name, kind in columns.items() if TYPES[kind][2]]:
            name = self._rng.choice(narrow)
            columns[name] = TYPES[columns[name]][2]
            change = f"MODIFY {name}" if self._is_mysql else f"ALTER {name} TYPE"
            self._cursor.execute(f"ALTER TABLE {table} {change} {self._type(columns[name])}")

    def _rename_table(self, table):
        new = f"t{next(self._numbers)}"
        self._cursor.execute(f"ALTER TABLE {table} RENAME TO {new}")
        self._tables[new] = self._tables.pop(table)
        self._keyless |= {new} if table in self._keyless else set()

    def _truncate(self, table):
        self._cursor.execute(f"TRUNCATE TABLE {table}")
        self._insert(table, rows=100)

    def _another_table(self, _):
        self._create(keyed=self._rng.random() < 0.8, rows=50)

    def _create(self, keyed, rows):
        name = f"t{next(self._numbers)}"
        columns = {f"c{next(self._numbers)}": kind for kind in self._rng.sample(list(TYPES), 4)}
        listed = ", ".join(f"{column} {self._type(kind)}" for column, kind in columns.items())
        identity = "" if keyed or self._is_mysql else f"; ALTER TABLE {name} REPLICA IDENTITY FULL"
        self._cursor.execute(f"CREATE TABLE {name} (id int {'PRIMARY KEY' * keyed}, {listed}){identity}")
        self._tables[name] = columns
        self._keyless |= set() if keyed else {name}
        self._insert(name, rows)

    def _id(self, table):
        return self._rng.randrange(100) if table in self._keyless else next(self._numbers)

    def _some(self, one_in=40):
        return f"mod(id, {one_in}) = {self._rng.randrange(one_in)}"

    def _type(self, kind):
        return TYPES[kind][self._is_mysql]

    def _value(self, kind):
        rng = self._rng
        if rng.random() < 0.15:
            return None
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=rng.randrange(-(10**15), 4 * 10**15))
        return {
            "int": rng.randrange(-(2**31), 2**31),
            "bigint": rng.randrange(-(2**63) + 1, 2**63),
            "text": "".join(rng.choices(_PIECES, k=rng.randrange(6))),
            "long text": "".join(rng.choices(_PIECES, k=rng.randrange(50))),
            "money": decimal.Decimal(rng.randrange(-(10**11), 10**11)).scaleb(-3),
            "much money": decimal.Decimal(rng.randrange(-(10**19), 10**19)).scaleb(-3),
            "real": rng.uniform(-1, 1) * 10 ** rng.randrange(-20, 20),
            "day": moment.date(),
            "moment": moment,
            "bytes": rng.randbytes(rng.randrange(12)),
        }[kind]


def values_in(database, table):
    """Its rows as the driver's own Python values, whatever the order of rows and columns."""
    with database.session() as cursor:
        cursor.execute(f"SELECT * FROM {table}")
        names = [column[0] for column in cursor.description]
        rows = ([bytes(v) if isinstance(v, memoryview) else v for v in row] for row in cursor.fetchall())
        return sorted(names), Counter(tuple(sorted(zip(names, row, strict=True))) for row in rows)
