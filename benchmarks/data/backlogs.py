"""Changes that pile up on a PostgreSQL source. A third are updates of the rows that are there, and the rest inserts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchmarks.data.tables import ORDERS, Table
from benchmarks.harness.database import Database


@dataclass(frozen=True)
class Backlog:
    about_changes: int = 450_000
    transaction_rows: int = 100
    tables: Sequence[Table] = (ORDERS,)

    def scaled(self, scale: float) -> "Backlog":
        changes = max(int(self.about_changes * scale), 3)
        return replace(self, about_changes=changes, transaction_rows=min(self.transaction_rows, changes // 3))

    @property
    def steps(self) -> int:
        """Each is an update and two inserts on each table."""
        return max(self.about_changes // (3 * self.transaction_rows * len(self.tables)), 1)

    @property
    def rows(self) -> int:
        """In each table beforehand."""
        return self.steps * self.transaction_rows

    @property
    def last_id(self) -> int:
        return 3 * self.rows

    @property
    def changes(self) -> int:
        return self.last_id * len(self.tables)

    def write(self, source: Database, rows: int | None = None) -> None:
        """`rows` is for tables that have more than `self.rows`."""
        size = self.transaction_rows
        old, new = f"step * {size}", f"{rows or self.rows} + step * {2 * size}"
        step = (
            statement
            for table in self.tables
            for statement in (
                table.update(f"{old} + 1", f"{old} + {size}"),
                table.insert(f"{new} + 1", f"{new} + {size}"),
                table.insert(f"{new} + {size + 1}", f"{new} + {2 * size}"),
            )
        )
        repeat(source, self.steps, list(step))

    def has_reached(self, target: Database) -> bool:
        """The table that is written last comes first, so that waiting takes one query a look."""
        return all(target.run(f"SELECT 1 FROM {t.name} WHERE id = {self.last_id}") for t in reversed(self.tables))


def repeat(source: Database, steps: int, statements: Sequence[str]) -> None:
    """Each statement is a transaction, and may use `step`, which counts from 0."""
    body = "".join(f"{statement}; COMMIT; " for statement in statements)
    loop = f"DO $$ BEGIN FOR step IN 0..{steps - 1} LOOP {body} END LOOP; END $$"
    source.run("SET synchronous_commit = off", loop, "RESET synchronous_commit", "CHECKPOINT")
