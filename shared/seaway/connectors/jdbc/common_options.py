"""What the `Jdbc` sink's options have in common on every route."""

from typing import Literal

SchemaSaveMode = Literal["CREATE_SCHEMA_WHEN_NOT_EXIST", "RECREATE_SCHEMA", "ERROR_WHEN_SCHEMA_NOT_EXIST", "IGNORE"]
DataSaveMode = Literal["APPEND_DATA", "DROP_DATA", "ERROR_WHEN_DATA_EXISTS", "CUSTOM_PROCESSING"]

SINK_TUNING = (
    "is_primary_key_updated",
    "support_upsert_by_query_primary_key_exist",
    "use_copy_statement",
    "batch_size",
    "batch_interval_ms",
    "max_retries",
    "auto_commit",
    "is_exactly_once",
    "xa_data_source_class_name",
    "max_commit_attempts",
    "transaction_timeout_sec",
)
