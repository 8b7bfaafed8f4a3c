"""The options of the `Jdbc` sink that say where rows go, for every server with a connector of its own."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from seaway.connectors import type_overrides
from seaway.connectors.jdbc.common_options import DataSaveMode, SchemaSaveMode
from seaway.jobs.options import Options, TextList, UpperCase, named


class TableSinkOptions(Options):
    query: str = named("query", default="", description="A statement with `?` or `:name`, run for every row.")
    generate_sink_sql: bool = named(
        "generate_sink_sql",
        default=False,
        description="Follows SeaTunnel's rules for schemas and existing tables, rather than those of `seaway sync`.",
    )
    database: str = named("database", default="", description="Overrides the URL's database. Takes placeholders.")
    table: str = named(
        "table", default="", description="`table` or `schema.table`, with placeholders. Unset: as on the source."
    )
    prefix: str = named("tablePrefix", "catalog.tablePrefix", default="", description="Put before each table's name.")
    suffix: str = named("tableSuffix", "catalog.tableSuffix", default="", description="Put after each table's name.")
    primary_keys: TextList = named(
        "primary_keys", default=(), description="The key. Unset: the source's, else its first unique key."
    )
    enable_upsert: bool = named(
        "enable_upsert", default=True, description="False makes a key that comes twice in a batch job an error."
    )
    insert_only: bool = named("support_upsert_by_insert_only", default=False, description="As `enable_upsert = false`.")
    letter_case: Annotated[Literal["ORIGINAL", "UPPERCASE", "LOWERCASE"], UpperCase] = named(
        "field_ide", default="ORIGINAL", description="`UPPERCASE` or `LOWERCASE`, for tables' and columns' names."
    )
    create_index: bool = named(
        "create_index", default=True, description="False creates a batch job's tables without keys or indexes."
    )
    schema_save_mode: Annotated[SchemaSaveMode, UpperCase] = named(
        "schema_save_mode",
        default="CREATE_SCHEMA_WHEN_NOT_EXIST",
        description="Also `RECREATE_SCHEMA`, `ERROR_WHEN_SCHEMA_NOT_EXIST` or `IGNORE`.",
    )
    data_save_mode: Annotated[DataSaveMode | None, UpperCase] = named(
        "data_save_mode",
        default=None,
        description="`APPEND_DATA` (a batch's default), `ERROR_WHEN_DATA_EXISTS` (a stream's), `DROP_DATA` or "
        "`CUSTOM_PROCESSING`.",
    )
    custom_sql: str = named("custom_sql", default="", description="Run once before the rows, by `CUSTOM_PROCESSING`.")
    column_types: dict[str, str] = named("column_types", default={}, description=type_overrides.DESCRIPTION)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.data_save_mode == "CUSTOM_PROCESSING" and not self.custom_sql.strip() and not self.query:
            raise ValueError("CUSTOM_PROCESSING needs 'custom_sql'")
        type_overrides.check_overrides(self.column_types)
        return self

    @property
    def upserts(self) -> bool:
        return self.enable_upsert and not self.insert_only

    @property
    def creates(self) -> bool:
        return not self.query and self.schema_save_mode in ("CREATE_SCHEMA_WHEN_NOT_EXIST", "RECREATE_SCHEMA")

    def data_mode(self, follows: bool) -> DataSaveMode:
        return self.data_save_mode or ("ERROR_WHEN_DATA_EXISTS" if follows else "APPEND_DATA")
