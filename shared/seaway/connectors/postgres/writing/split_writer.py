"""One split's transaction, which takes its rows in pieces so that bad ones can be set aside."""

from collections import Counter
from collections.abc import Callable, Sequence

from seaway.connectors.plain import BatchRows
from seaway.connectors.postgres.writing import dead_letters
from seaway.connectors.postgres.writing.attempts import all_or_nothing, on_trial
from seaway.connectors.postgres.writing.ledger import Ledger
from seaway.connectors.protocols import DeadLetter, Rows, Written
from seaway.model.progress import Split, TableState
from seaway.model.tables import TableSchema


class PostgresSplitWriter:
    """`load` is given the rows, and how many of the split came before them."""

    def __init__(
        self,
        ledger: Ledger,
        table: TableSchema,
        label: str,
        state: TableState,
        split: Split,
        load: Callable[[Rows, int], Written],
    ) -> None:
        self._ledger, self._table, self._label, self._split, self._load = ledger, table, label, split, load
        self._loaded_before = ledger.lock_split(table, state.load_id, split)
        self._rows = 0
        self._replaced: Counter[str] = Counter()
        self._output: list[str] = []

    def write(self, rows: Rows) -> None:
        if self._loaded_before is not None:
            return
        connection, batches = self._ledger.connection, list(rows.batches())
        rows = BatchRows(lambda: batches)
        if self._table.key and not self._table.key_is_enforced:
            # Of two rows with one key the later wins, and only the split's own transaction tells which that is.
            with on_trial(connection):
                self._load(rows, self._rows)
            written = self._load(rows, self._rows)
        else:
            with all_or_nothing(connection):
                written = self._load(rows, self._rows)
        self._rows += written.rows
        self._replaced.update(written.replaced)
        self._output += written.output

    def set_aside(self, letters: Sequence[DeadLetter]) -> None:
        if self._loaded_before is None:
            dead_letters.store(self._ledger, self._table.id, self._label, letters)

    def finish(self) -> Written:
        self._ledger.commit_split(self._table, self._split, self._rows if self._loaded_before is None else None)
        output = list(dict.fromkeys(self._output))
        return Written(self._loaded_before or self._rows, output=output, replaced=dict(self._replaced))
