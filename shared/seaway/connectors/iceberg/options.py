"""The options of the `Iceberg` source and sink."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from seaway.connectors import type_overrides
from seaway.connectors.jdbc.common_options import SchemaSaveMode
from seaway.disks.options import HadoopLogin, Properties
from seaway.jobs.options import Options, SourceOptions, UpperCase, named
from seaway.jobs.schema_block import SchemaBlock
from seaway.model.datatypes import parse_type

Strategy = Literal[
    "TABLE_SCAN_THEN_INCREMENTAL",
    "FROM_LATEST_SNAPSHOT",
    "FROM_EARLIEST_SNAPSHOT",
    "FROM_SNAPSHOT_ID",
    "FROM_SNAPSHOT_TIMESTAMP",
]
_IGNORED = (*HadoopLogin.ignored, "iceberg.hadoop-conf-path")


class CatalogOptions(HadoopLogin):
    catalog_name: str = named("catalog_name", default="default", description="Only a label.")
    catalog: Properties = named(
        "iceberg.catalog.config",
        description="`type` (`hadoop`, `hive` or `rest`), `warehouse`, `uri`, and any other property of the catalog.",
    )
    hadoop: Properties = named("hadoop.config", default={}, description="Hadoop's keys, such as `fs.s3a.endpoint`.")
    namespace: str = named("namespace", default="default", description="In a sink, empty means as on the source.")
    case_sensitive: bool = named("case_sensitive", default=False, description="Whether columns' names are.")

    @model_validator(mode="after")
    def _names_a_catalog(self) -> Self:
        if self.kind not in ("hadoop", "hive", "rest"):
            raise ValueError("the catalog's 'type' must be hadoop, hive or rest")
        if not self.catalog.get(needed := "warehouse" if self.kind == "hadoop" else "uri"):
            raise ValueError(f"a {self.kind} catalog needs {needed!r} in 'iceberg.catalog.config'")
        return self

    @property
    def kind(self) -> str:
        by_class = self.catalog.get("catalog-impl", "").rpartition(".")[2].removesuffix("Catalog")
        return (self.catalog.get("type") or by_class).strip().lower()

    @property
    def endpoint(self) -> str:
        """Without a password or a query."""
        place = self.catalog["warehouse" if self.kind == "hadoop" else "uri"]
        return f"iceberg:{place.rpartition('@')[2].partition('?')[0].removeprefix('file://').rstrip('/')}"


class IcebergSinkOptions(CatalogOptions):
    table: str = named("table", default="${table_name}", min_length=1, description="Takes placeholders.")
    keys: str = named("iceberg.table.primary-keys", default="", description="With commas. Unset: the source's key.")
    partition_keys: str = named(
        "iceberg.table.partition-keys",
        default="",
        description="Of a created table, such as `region, days(at), bucket(id, 16), truncate(code, 2)`.",
    )
    evolves: bool = named(
        "iceberg.table.schema-evolution-enabled", default=False, description="A copy may add and widen columns."
    )
    create_properties: Properties = named(
        "iceberg.table.auto-create-props", "iceberg.table.config", default={}, description="Of a created table."
    )
    write_properties: Properties = named(
        "iceberg.table.write-props",
        default={},
        description="Override the table's, such as `write.target-file-size-bytes`.",
    )
    branch: str = named("iceberg.table.commit-branch", default="main", min_length=1, description="Takes the commits.")
    schema_save_mode: Annotated[SchemaSaveMode, UpperCase] = named(
        "schema_save_mode",
        default="CREATE_SCHEMA_WHEN_NOT_EXIST",
        description="Also `RECREATE_SCHEMA`, `ERROR_WHEN_SCHEMA_NOT_EXIST` or `IGNORE`.",
    )
    data_save_mode: Annotated[Literal["APPEND_DATA", "DROP_DATA", "ERROR_WHEN_DATA_EXISTS"], UpperCase] = named(
        "data_save_mode", default="APPEND_DATA", description="Also `DROP_DATA` or `ERROR_WHEN_DATA_EXISTS`."
    )
    column_types: dict[str, str] = named("column_types", default={}, description=type_overrides.DESCRIPTION)

    ignored = (*_IGNORED, "iceberg.table.upsert-mode-enabled", "multi_table_sink_replica")

    @model_validator(mode="after")
    def _writes_what_it_can(self) -> Self:
        for spelling in self.column_types.values():
            parse_type(spelling)
        properties = self.create_properties | self.write_properties
        if properties.get("write.format.default", "parquet").lower() != "parquet":
            raise ValueError("'write.format.default' must be parquet")
        if properties.get("format-version", "2") != "2":
            raise ValueError("'format-version' must be 2")
        return self


class TableBlock(Options):
    table: str = named("table", default="", description="Its name within the namespace.")
    block: SchemaBlock | None = named("schema", default=None, description="Its fields choose the columns.")
    snapshot_id: int | None = named("use_snapshot_id", default=None, description="Reads the table as it was then.")
    snapshot_ms: int | None = named("use_snapshot_timestamp", default=None, description="Milliseconds since 1970.")
    start_id: int | None = named("start_snapshot_id", default=None, description="A batch reads what came after it.")
    start_ms: int | None = named("start_snapshot_timestamp", default=None, description="Reads what came from then on.")
    end_id: int | None = named("end_snapshot_id", default=None, description="The last snapshot of such a batch.")
    strategy: Annotated[Strategy, UpperCase] = named(
        "stream_scan_strategy",
        default="FROM_LATEST_SNAPSHOT",
        description="Or `TABLE_SCAN_THEN_INCREMENTAL`, `FROM_EARLIEST_SNAPSHOT`, `FROM_SNAPSHOT_ID`, "
        "`FROM_SNAPSHOT_TIMESTAMP`.",
    )
    changelog: bool = named("changelog", default=False, description="Rows that a snapshot removes become deletes.")

    unsupported = ("query",)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(value is not None for value in (self.snapshot_id, self.snapshot_ms, self.start_id, self.start_ms)) > 1:
            raise ValueError("give only one of the options that start with 'use_snapshot' or 'start_snapshot'")
        for strategy, value in (("id", self.start_id), ("timestamp", self.start_ms)):
            if self.strategy == f"FROM_SNAPSHOT_{strategy.upper()}" and value is None:
                raise ValueError(f"'start_snapshot_{strategy}' is required")
        return self


class IcebergSourceOptions(CatalogOptions, TableBlock, SourceOptions):
    table_list: tuple[TableBlock, ...] = named("table_list", default=(), description="A block for each table.")
    interval_ms: int = named("increment.scan-interval", default=2000, ge=10, description="Between a stream's looks.")

    ignored, unsupported = _IGNORED, TableBlock.unsupported

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not all(block.table for block in self.blocks):
            raise ValueError("'table' is required")
        return self

    @property
    def blocks(self) -> tuple[TableBlock, ...]:
        return self.table_list or (self,)
