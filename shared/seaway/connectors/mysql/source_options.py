"""The options of the `Jdbc` and `MySQL-CDC` sources."""

from decimal import Decimal
from typing import Annotated, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from seaway.connectors.cdc_options import CDC_TUNING, LogSourceOptions
from seaway.connectors.mysql.server import DRIVER_TUNING, ServerOptions
from seaway.jobs.options import LowerCase, Options, TextList, named

_NARROWING = ("decimal_type_narrowing", "int_type_narrowing")
_HIGHEST_SERVER_ID = 2**32 - 1


class TableEntry(Options):
    table_path: str = named("table_path", default="", description="A table's or view's name, or a pattern.")
    use_regex: bool = named("use_regex", default=False, description="Reads `table_path` as a regular expression.")
    query: str = named("query", default="", description="A SELECT. With `table_path`, that gives its name and key.")
    partition_column: str = named("partition_column", default="", description="The column that the bounds are for.")
    lower_bound: Decimal | None = named(
        "partition_lower_bound", default=None, description="With a top-level `query`: leaves out smaller values."
    )
    upper_bound: Decimal | None = named(
        "partition_upper_bound", default=None, description="With a top-level `query`: leaves out larger values."
    )

    ignored: ClassVar[tuple[str, ...]] = ("use_select_count", "skip_analyze", "partition_num")


class MySqlSourceOptions(ServerOptions, TableEntry):
    table_list: tuple[TableEntry, ...] = named(
        "table_list", default=(), description="Several tables or queries. With none of these options: all tables."
    )
    where_condition: str = named("where_condition", default="", description="`where ...`, for every table.")
    split_rows: int | None = named("split.size", default=None, ge=1, description="Rows per split. Unset: about 48 MB.")

    ignored = (
        *(*DRIVER_TUNING, *_NARROWING, *TableEntry.ignored, "fetch_size"),
        *(f"split.even-distribution.factor.{side}-bound" for side in ("lower", "upper")),
        *("split.sample-sharding.threshold", "split.inverse-sampling.rate"),
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.table_list and (self.query or self.table_path):
            raise ValueError("'table_list' excludes 'query' and 'table_path' beside it")
        if not all(entry.query or entry.table_path for entry in self.table_list):
            raise ValueError("each entry of 'table_list' needs 'table_path' or 'query'")
        if self.where_condition.strip() and not self.where_condition.strip().lower().startswith("where"):
            raise ValueError("'where_condition' must begin with where")
        return self


class MySqlCdcOptions(LogSourceOptions, ServerOptions):
    database_names: TextList = named(
        "database-names", default=(), description="The databases to take tables from. Unset: the URL's, or else all."
    )
    database_pattern: str = named("database-pattern", default="", description="The same, as a regular expression.")
    server_id: int | None = named(
        "server-id",
        default=None,
        ge=1,
        le=_HIGHEST_SERVER_ID,
        description="The number under which the log is read; of a range, the first. Unset: a random one.",
    )
    startup_mode: Annotated[Literal["initial", "earliest", "latest", "specific"], LowerCase] = named(
        "startup.mode", default="initial", description="`initial` copies first. The others say where the log is begun."
    )
    startup_file: str = named("startup.specific-offset.file", default="", description="For `specific`: the log file.")
    startup_offset: int | None = named(
        "startup.specific-offset.pos", default=None, ge=0, description="For `specific`: where a transaction starts."
    )
    stop_mode: Annotated[Literal["never", "latest", "specific"], LowerCase] = named(
        "stop.mode", default="never", description="`latest` ends the job once it has caught up."
    )
    stop_file: str = named("stop.specific-offset.file", default="", description="For `specific`: the log file.")
    stop_offset: int | None = named(
        "stop.specific-offset.pos", default=None, ge=0, description="For `specific`: later commits are left out."
    )
    cascades: Annotated[Literal["refuse", "accept"], LowerCase] = named(
        "foreign-key-cascades",
        default="refuse",
        description="`accept` follows tables whose rows a foreign key changes, which the log does not show.",
    )

    ignored = (*DRIVER_TUNING, *_NARROWING, *CDC_TUNING)

    @field_validator("server_id", mode="before")
    @classmethod
    def _first_of_range(cls, value: object) -> object:
        return value.partition("-")[0].strip() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_its_offsets(self) -> Self:
        for name, mode, file, offset in (
            ("startup", self.startup_mode, self.startup_file, self.startup_offset),
            ("stop", self.stop_mode, self.stop_file, self.stop_offset),
        ):
            if mode == "specific" and (offset is None or not file.rpartition(".")[2].isdecimal()):
                raise ValueError(
                    f"'{name}.mode = specific' needs '{name}.specific-offset.file', such as binlog.000007, "
                    f"and '{name}.specific-offset.pos'"
                )
        return self
