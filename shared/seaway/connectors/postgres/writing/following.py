"""Writes one table's changes, and finds out why if the target refuses them."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.bad_rows import first_failing, with_key
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import RejectedValue
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing.apply import TableApplier
from seaway.connectors.postgres.writing.attempts import all_or_nothing, on_trial, refusal_of
from seaway.connectors.postgres.writing.fitting import Fitter, refusal
from seaway.connectors.postgres.writing.leniency import NOT_NULL, give_way
from seaway.connectors.postgres.writing.row_statements import row_statements
from seaway.connectors.postgres.writing.target import Target
from seaway.connectors.protocols import Written
from seaway.errors import BadValue, TableFault
from seaway.model.progress import Phase, TableState
from seaway.model.tables import TableSchema
from seaway.rows.text_form import as_text

_log = logging.getLogger(__name__)


class Follower:
    """`table` has the target's names for the columns of `given`. `aside` lends a second connection."""

    def __init__(
        self,
        options: JdbcSinkOptions,
        given: TableSchema,
        table: TableSchema,
        target: Target,
        aside: Callable[[], AbstractContextManager[Connection]],
    ) -> None:
        self.given, self._table, self._target, self._options, self._aside = given, table, target, options, aside

    def write(self, connection: Connection, state: TableState, changes: ChangeBatch) -> Written:
        """Writes all of the changes, or none."""
        output: list[str] = []
        while True:
            try:
                return Written(0, output=output, replaced=self._apply(connection, state, changes))
            except RejectedValue as error:
                if not (note := give_way(connection, self._aside, self._table, self._target, error)) or note in output:
                    raise self._explained(connection, state, changes, error) from None
                output.append(note)
                _log.warning(note)
            except BadValue as error:
                raise self._explained(connection, state, changes, error) from None

    def statements(self, changes: ChangeBatch) -> list[bytes] | None:
        """For `FewChanges`. None if they need the care of `write`."""
        fitter = Fitter(self._options, self._table, self._target)
        texts = fitter.changes(self.given, changes)
        return None if fitter.replaced else row_statements(self._target, self._table.key, texts)

    def _apply(self, connection: Connection, state: TableState, changes: ChangeBatch) -> dict[str, int]:
        fitter = Fitter(self._options, self._table, self._target)
        applier = TableApplier(connection, self._table, self._target, state.exact, state.phase is Phase.LIVE)
        texts = fitter.changes(self.given, changes)
        with all_or_nothing(connection):
            applier.apply(texts)
        return {self.given.id: fitter.replaced} if fitter.replaced else {}

    def _explained(
        self, connection: Connection, state: TableState, changes: ChangeBatch, error: BadValue
    ) -> TableFault:
        found: tuple[int, BadValue] | None = (0, error)
        if len(changes) > 1:
            with on_trial(connection):
                found = first_failing(
                    len(changes),
                    lambda start, stop: self._apply(connection, state, changes.rows(np.arange(start, stop))),
                )
        if found is None or changes.ops[found[0]] == Op.TRUNCATE:
            return TableFault(error.cause, error.fix)
        change, error = changes.rows(np.array(found[:1])), found[1]
        image = change.before if change.ops[0] == Op.DELETE else change.after
        if isinstance(error, RejectedValue):
            error = self._by_column(connection, change, error)
        return with_key(error, {name: image[name] for name in self.given.key}, 0)

    def _by_column(self, connection: Connection, change: ChangeBatch, error: RejectedValue) -> BadValue:
        if error.code == NOT_NULL and error.column:
            return refusal(self._target, error.column, None, error.message)
        if error.table:  # One of the table's constraints, which the server names.
            return error
        texts = Fitter(self._options, self._table, self._target).changes(self.given, change)
        for name, values in (*texts.after.items(), *texts.before.items()):
            if (value := as_text(values)[0].as_py()) is not None:
                body = f"DECLARE v {self._target.columns[name].full_type} := {sql.literal(value)}; BEGIN END"
                if misfit := refusal_of(connection, f"DO {sql.literal(body)}"):
                    return refusal(self._target, name, value, misfit.detail)
        return error
