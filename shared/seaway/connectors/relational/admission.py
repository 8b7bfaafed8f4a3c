"""Decides whether a pipeline may write to a target table, and what happens to the rows that are there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from seaway.connectors.jdbc.common_options import DataSaveMode
from seaway.connectors.protocols import Writer
from seaway.errors import BadInput
from seaway.model.tables import TableSchema

APPENDING = ("APPEND_DATA", "CUSTOM_PROCESSING")


@dataclass(frozen=True)
class Hold:
    """A pipeline's hold, past or present, on a target table."""

    pipeline: str
    table_id: str
    job: str
    released: bool
    origin: str
    schema_version: str
    created_columns: list[str] | None  # None unless Seaway created the table.
    appending: bool  # The table may hold rows that are not this pipeline's.
    shareable: bool  # It has no objection to that.
    generation: int

    def is_of_same_job(self, writer: Writer) -> bool:
        return (
            self.pipeline != writer.pipeline and self.pipeline.rpartition("-")[0] == writer.pipeline.rpartition("-")[0]
        )


H = TypeVar("H", bound=Hold)


@dataclass(frozen=True)
class Admission(Generic[H]):
    replaces: list[H]
    joins: list[H]  # The same job's other writers.
    created_columns: list[str] | None
    appending: bool


def origin(writer: Writer, table: TableSchema) -> str:
    return f"{writer.endpoint} {table.full_name}"


def admit(
    found: Sequence[H],
    writer: Writer,
    table: TableSchema,
    target: str,
    mode: DataSaveMode,
    refuse_other_rows: Callable[[H | None], None],
) -> Admission[H]:
    """`refuse_other_rows` is given the hold of an earlier copy of the same table, which a mirror may replace."""
    mine = [hold for hold in found if hold.pipeline == writer.pipeline]
    joins = [hold for hold in found if hold.is_of_same_job(writer)]
    appending = mode in APPENDING and all(hold.appending for hold in mine)
    if joins and not (appending and all(hold.shareable for hold in joins)):
        raise BadInput(
            f"Two sinks or pipelines of this job write to {target}, and one would wipe the other's rows.",
            "Give each its own table, or let both append, with data_save_mode = APPEND_DATA.",
        )
    for other in found:
        if not other.released and other.job != writer.job_name and not (other.appending and appending):
            raise BadInput(
                f"The target table {target} is being written by the job {other.job!r}.",
                "Delete that job, or drop the table, or choose another target.",
            )
    if appending:
        return Admission([h for h in found if h in mine or (h.released and h not in joins)], joins, None, True)
    earlier = mine or [hold for hold in found if hold.origin == origin(writer, table) and not hold.appending]
    if not mine and mode == "ERROR_WHEN_DATA_EXISTS":
        refuse_other_rows(earlier[0] if earlier else None)
    return Admission(mine or list(found), [], earlier[0].created_columns if earlier else None, appending=False)
