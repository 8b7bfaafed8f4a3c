"""The save modes: whether a table may be written to, and what is done to it first."""

import re
from collections.abc import Collection

from seaway.connectors.jdbc.sink_options import DriverSinkOptions
from seaway.connectors.jdbc.writing.ledger import Ledger
from seaway.connectors.jdbc.writing.target import Target
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.tables import TableSchema

# What the ledger says of a table that a pipeline has loaded.
ALONE, AMONG_OTHERS = 1, 0


def loaded_entry(table: TableSchema) -> str:
    return f"loaded {table.id}"


def load_replaces(options: DriverSinkOptions, table: TableSchema, ledger: Ledger) -> bool:
    """A resync replaces the pipeline's own earlier load. No load replaces that of another sink of its job."""
    entry = loaded_entry(table)
    return (options.data_save_mode == "DROP_DATA" or ledger.number(entry) == ALONE) and not ledger.sibling_has(entry)


def check_may_create(options: DriverSinkOptions, name: object) -> None:
    may_come = options.schema_save_mode == "IGNORE" and options.data_save_mode == "CUSTOM_PROCESSING"
    if options.schema_save_mode in ("ERROR_WHEN_SCHEMA_NOT_EXIST", "IGNORE") and not may_come:
        raise BadInput(
            f"The target table {name} does not exist.",
            "Create it, or set schema_save_mode to CREATE_SCHEMA_WHEN_NOT_EXIST.",
        )


def check_not_read(options: DriverSinkOptions, target: Target, identity: str, origins: Collection[str]) -> None:
    """A query may feed its own table, since nothing is written until all is read; but then it must not be dropped."""
    mentioned = re.compile(rf"{re.escape(identity)}\?.*(?<!\w){re.escape(target.name.table)}(?!\w)", re.I | re.S)
    drops = options.schema_save_mode == "RECREATE_SCHEMA" or options.data_save_mode == "CUSTOM_PROCESSING"
    if f"{identity}/{target.name}" in origins or (drops and any(map(mentioned.match, origins))):
        raise BadInput(
            f"The source and the target are the same table, {target.name}.",
            "Choose another database as the target, or another table name.",
        )


def admit(options: DriverSinkOptions, target: Target, ledger: Ledger | None) -> None:
    """Changes nothing."""
    if not target.exists:
        check_may_create(options, target.name)
    elif options.schema_save_mode != "RECREATE_SCHEMA":
        if options.data_save_mode != "CUSTOM_PROCESSING":
            target.shape()
        entry = loaded_entry(target.table)
        own_rows = ledger is not None and (ledger.number(entry) is not None or ledger.sibling_has(entry))
        if options.data_save_mode == "ERROR_WHEN_DATA_EXISTS" and not own_rows and target.has_rows():
            raise BadInput(f"The target table {target.name} already holds rows.", "Empty it, or change data_save_mode.")


def move_in(options: DriverSinkOptions, target: Target, ledger: Ledger) -> None:
    """Repeatable. DROP_DATA waits for the load's transaction, so that a failed job leaves the old rows."""
    table, connection = target.table, target.catalog.connection
    loaded, shared = ledger.number(loaded_entry(table)), ledger.sibling_has(loaded_entry(table))
    admit(options, target, ledger)
    if target.exists and options.schema_save_mode == "RECREATE_SCHEMA" and not shared:
        target.drop()
    if not target.exists and options.schema_save_mode != "IGNORE":
        target.create()
    if (loaded == AMONG_OTHERS or (loaded == ALONE and shared)) and target.has_rows():
        raise BadInput(
            f"{target.name} cannot be copied again, because it also holds rows that this sink did not write.",
            "Empty it, and run `seaway resync` on the job.",
        )
    if options.data_save_mode == "CUSTOM_PROCESSING" and ledger.number(entry := f"custom {table.id}") is None:
        connection.begin()
        sql = fill_placeholders(options.custom_sql, table, others_stay=True)
        connection.script(sql, as_update=target.catalog.dialect.name == "sqlite")
        ledger.record(entry, 1)
        connection.commit()
