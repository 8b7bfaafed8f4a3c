"""A pipeline's last commit to a table. It is one of the table's properties, so it outlasts every snapshot."""

from typing import Literal

from pydantic import BaseModel, ValidationError
from pyiceberg.table import Table

from seaway.connectors.protocols import Writer
from seaway.errors import NeedsOperator
from seaway.model.base import digest

CREATED = "seaway.created"


class Receipt(BaseModel):
    format: Literal[1] = 1
    pipeline: str = ""
    checkpoint: int = -1
    orders: str = ""  # A digest of their names.
    sequence_number: int = 0  # Of the branch's head.
    position: str = ""
    cursor: str | None = None  # Of an incremental copy.
    alone: bool = False  # The table had no other rows.
    alteration: str = ""


def receipt_key(writer: Writer) -> str:
    """Each run of a job has the same."""
    return f"seaway.job.{digest(writer.job_name, writer.pipeline.rpartition('-')[2])}"


def receipt_of(table: Table, writer: Writer) -> Receipt | None:
    try:
        return Receipt.model_validate_json(text) if (text := table.properties.get(receipt_key(writer))) else None
    except ValidationError:
        raise NeedsOperator(
            f"This Seaway cannot read its position in {'.'.join(table.name())}.", "Upgrade it."
        ) from None
