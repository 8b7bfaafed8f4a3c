"""Switches off the fencing of PostgreSQL's writers, in every process that has this folder on its PYTHONPATH.

It is done from outside so that the product has no such switch.
"""

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.writing import ledger


def commit_whoever_asks(self, _point, cursor=None, expected=None):
    change = (
        f"({ledger._CURSOR_COLUMNS}) = ({sql.literals(cursor.model_dump().values())})" if cursor else "epoch = epoch"
    )
    update, mine = "UPDATE _seaway.positions SET", f"WHERE pipeline = {self._pipeline}"
    self.connection.run(f"SAVEPOINT last; {update} {change} {mine}; {update} last_write = xmin {mine}; COMMIT")


assert ledger.Ledger.commit
assert ledger.Ledger._end_earlier_transactions
ledger.Ledger.commit = commit_whoever_asks
ledger.Ledger._end_earlier_transactions = lambda self: None
