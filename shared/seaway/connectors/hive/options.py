"""The options of the `Hive` source and sink."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import model_validator

from seaway.disks.base import Disk
from seaway.disks.options import HadoopLogin, Properties
from seaway.disks.urls import locate
from seaway.errors import BadInput
from seaway.jobs.options import LowerCase, SourceOptions, TextList, UpperCase, named
from seaway.settings import Settings

_IGNORED = (*HadoopLogin.ignored, "hive_site_path", "hive.hadoop.conf-path")


class HiveAccess(HadoopLogin):
    uri: str = named("metastore_uri", default="", description="`thrift://host:9083`, with commas between several.")
    hadoop: Properties = named("hive.hadoop.conf", default={}, description="Hadoop's keys, such as `fs.s3a.endpoint`.")

    def locate(self, url: str, settings: Settings) -> tuple[Disk, Path]:
        disk, path = locate(url, self.hadoop | self.login, settings)
        return disk, Path(path)


class HiveSinkOptions(HiveAccess):
    table_name: str = named(
        "table_name", min_length=1, description="`database.table`, with placeholders. It must exist."
    )
    codec: Annotated[Literal["none", "snappy", "gzip", "zstd", "lz4"], LowerCase] = named(
        "compress_codec", default="snappy", description="Of Parquet and ORC files."
    )
    data_save_mode: Annotated[Literal["APPEND_DATA"], UpperCase] = named(
        "data_save_mode", default="APPEND_DATA", description="Rows are only ever added."
    )

    ignored = (*_IGNORED, "abort_drop_partition_metadata", "multi_table_sink_replica")
    unsupported = ("overwrite",)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.uri:
            raise ValueError("'metastore_uri' is required")
        return self


class HiveBlock(HiveAccess):
    table_name: str = named("table_name", default="", description="`database.table`.")
    partitions: TextList = named("read_partitions", default=(), description="Such as `dt=1` or `dt=1/h=2`. Unset: all.")
    columns: TextList = named("read_columns", default=(), description="Unset: all.")

    ignored = (*_IGNORED, "compress_codec")
    unsupported = ("use_regex",)


class HiveSourceOptions(HiveBlock, SourceOptions):
    tables_configs: tuple[HiveBlock, ...] = named(
        "tables_configs", "table_list", default=(), description="A block for each table, all in one metastore."
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not all(block.table_name for block in self.blocks):
            raise ValueError("'table_name' is required")
        if len({block.uri for block in self.blocks if block.uri} | {self.uri} - {""}) != 1:
            raise ValueError("give one 'metastore_uri'")
        return self

    @property
    def blocks(self) -> tuple[HiveBlock, ...]:
        return self.tables_configs or (self,)

    @property
    def access(self) -> HiveAccess:
        return self if self.uri else next(block for block in self.blocks if block.uri)


def split_name(text: str) -> tuple[str, str]:
    """The metastore has every name in lower case."""
    database, _, name = text.strip().lower().rpartition(".")
    if not name or "." in database:
        raise BadInput(f"{text[:200]!r} is not the name of a Hive table.", "Write database.table.")
    return database or "default", name
