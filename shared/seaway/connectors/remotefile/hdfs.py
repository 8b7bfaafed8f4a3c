"""The `HdfsFile` source and sink."""

from typing import Any

from pydantic import model_validator

from seaway.connectors.localfile.sink import LocalFileSink
from seaway.connectors.localfile.sink_options import FOLDER, LocalFileSinkOptions
from seaway.connectors.localfile.source import LocalFileSource
from seaway.connectors.localfile.source_options import BLOCKS, PATH, FileTable, LocalFileSourceOptions
from seaway.connectors.remotefile.blocks import with_shared_access
from seaway.disks.base import Disk
from seaway.disks.options import HadoopLogin, Properties, RemotePath
from seaway.disks.urls import locate
from seaway.errors import BadInput
from seaway.jobs.options import named
from seaway.settings import Settings


class HdfsAccess(HadoopLogin):
    server: str = named("fs.defaultFS", default="", description="`hdfs://host:port`, or a name service.")
    properties: Properties = named("hadoop_conf", default={}, description="Hadoop's keys, such as `dfs.replication`.")

    def disk(self, settings: Settings) -> Disk:
        if not self.server:
            raise BadInput("HdfsFile: 'fs.defaultFS' is required.", "Write it as hdfs://host:port.")
        return locate(self.server, self.properties | self.login, settings)[0]


class HdfsTable(HdfsAccess, FileTable):
    path: RemotePath = named("path", default="", description=PATH)

    ignored = (*FileTable.ignored, *HadoopLogin.ignored)
    unsupported = FileTable.unsupported


class HdfsSourceOptions(HdfsTable, LocalFileSourceOptions):
    tables_configs: tuple[HdfsTable, ...] = named("tables_configs", default=(), description=BLOCKS)

    @model_validator(mode="before")
    @classmethod
    def _shared(cls, values: Any) -> Any:
        return with_shared_access(values, HdfsAccess)


class HdfsSinkOptions(HdfsAccess, LocalFileSinkOptions):
    path: RemotePath = named("path", min_length=1, description=FOLDER)

    ignored = (*LocalFileSinkOptions.ignored, *HadoopLogin.ignored)
    unsupported = LocalFileSinkOptions.unsupported


class HdfsFileSource(LocalFileSource):
    options_model = HdfsSourceOptions
    is_local = False


class HdfsFileSink(LocalFileSink):
    options_model = HdfsSinkOptions
