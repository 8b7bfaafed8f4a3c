"""The options that all log sources share, and the tables that they choose."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from seaway.errors import BadInput
from seaway.jobs.options import LowerCase, Options, TextList, named
from seaway.jobs.patterns import TableIndex, select_tables, without_tables
from seaway.model.tables import TableSchema

# Upstream options that tune what Seaway does in its own way.
CDC_TUNING = (
    "exactly_once",
    "snapshot.fetch.size",
    "chunk-key.even-distribution.factor.lower-bound",
    "chunk-key.even-distribution.factor.upper-bound",
    "sample-sharding.threshold",
    "inverse-sampling.rate",
    "incremental.parallelism",
    "server-time-zone",
    "connect.timeout.ms",
    "connect.max-retries",
    "connection.pool.size",
    "debezium",
)


class TableConfig(Options):
    table: str = named("table", description="A table's name.")
    key: TextList = named("primaryKeys", default=(), description="Columns that identify its rows.")

    ignored = ("snapshotSplitColumn",)


class EvolutionSwitch(Options):
    follows_schema: bool = named(
        "schema-changes.enabled",
        "debezium.include.schema.changes",
        default=False,
        description="As `schema-changes.policy = evolve` in `env`, which overrides it.",
    )


class LogSourceOptions(EvolutionSwitch):
    table_names: TextList = named("table-names", default=(), description="Names or patterns. Unset: all tables.")
    table_pattern: str = named("table-pattern", default="", description="A regular expression for tables' names.")
    excluded: TextList = named("exclude-tables", default=(), description="Names or patterns to leave out.")
    split_rows: int | None = named(
        "snapshot.split.size", default=None, ge=1, description="Rows per split. Unset: about 48 MB."
    )
    table_configs: tuple[TableConfig, ...] = named(
        "table-names-config", default=(), description="Keys for tables whose whole old rows are in the log."
    )
    row_format: Annotated[Literal["default"], LowerCase] = named(
        "format", default="default", description="Only `DEFAULT`. For Debezium's JSON, set the Kafka sink's `format`."
    )

    def chosen(
        self,
        tables: Sequence[TableSchema],
        strict: bool,
        full_images_fix: Callable[[TableSchema], str],
        otherwise: Sequence[str] = (),
    ) -> list[TableSchema]:
        """`otherwise` are the patterns for a job that names no tables."""
        tables, regexes = TableIndex.of(tables), [self.table_pattern] if self.table_pattern else []
        patterns = self.table_names if self.table_names or regexes else otherwise
        keys = {
            table.id: config.key
            for config in self.table_configs
            for table in select_tables(tables, [config.table], strict=strict)
        }
        found = without_tables(select_tables(tables, patterns, regexes, strict), self.excluded, strict)
        return [_keyed(table, keys.get(table.id), strict, full_images_fix) for table in found]


def _keyed(
    table: TableSchema, key: tuple[str, ...] | None, strict: bool, full_images_fix: Callable[[TableSchema], str]
) -> TableSchema:
    """Unless `strict`, a table that can no longer have its key keeps its own."""
    if not key or set(key) == set(table.key):
        return table
    if not strict and not (table.full_images and {column.name for column in table.carried} >= set(key)):
        return table
    if any(table.column(name).expression for name in key):
        raise BadInput(f"The key given for {table.full_name} has a generated column.", "Name its other columns.")
    if not table.full_images:
        raise BadInput(
            f"The log must carry whole old rows of {table.full_name}, because `table-names-config` gives its key.",
            full_images_fix(table),
        )
    return table.but(key=key, primary_key=key, key_is_enforced=False)
