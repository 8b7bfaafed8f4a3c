"""The `S3File` source and sink."""

from typing import Any

from pydantic import model_validator

from seaway.connectors.localfile.sink import LocalFileSink
from seaway.connectors.localfile.sink_options import FOLDER, LocalFileSinkOptions
from seaway.connectors.localfile.source import LocalFileSource
from seaway.connectors.localfile.source_options import BLOCKS, PATH, FileTable, LocalFileSourceOptions
from seaway.connectors.remotefile.blocks import with_shared_access
from seaway.disks.base import Disk
from seaway.disks.options import Properties, RemotePath
from seaway.disks.urls import locate
from seaway.errors import BadInput
from seaway.jobs.options import Options, named
from seaway.settings import Settings

_IGNORED = ("fs.s3a.aws.credentials.provider",)


class S3Access(Options):
    bucket: str = named("bucket", default="", description="`s3a://name`.")
    endpoint: str = named("fs.s3a.endpoint", default="", description="The server's URL. Unset: Amazon's.")
    access_key: str = named("access_key", default="", description="Unset: the AWS SDK finds the credentials.")
    secret_key: str = named("secret_key", default="", description="Goes with `access_key`.")
    properties: Properties = named(
        "hadoop_s3_properties", default={}, description="`fs.s3a.session.token` and `fs.s3a.endpoint.region` count."
    )

    def disk(self, settings: Settings) -> Disk:
        if not self.bucket:
            raise BadInput("S3File: 'bucket' is required.", "Write it as s3a://name.")
        own = {"fs.s3a.endpoint": self.endpoint, "access_key": self.access_key, "secret_key": self.secret_key}
        properties = self.properties | {name: value for name, value in own.items() if value}
        return locate(f"s3://{self.bucket.rpartition('://')[2].rstrip('/')}", properties, settings)[0]


class S3Table(S3Access, FileTable):
    path: RemotePath = named("path", default="", description=PATH)

    ignored = (*FileTable.ignored, *_IGNORED)
    unsupported = FileTable.unsupported


class S3SourceOptions(S3Table, LocalFileSourceOptions):
    tables_configs: tuple[S3Table, ...] = named("tables_configs", default=(), description=BLOCKS)

    @model_validator(mode="before")
    @classmethod
    def _shared(cls, values: Any) -> Any:
        return with_shared_access(values, S3Access)


class S3SinkOptions(S3Access, LocalFileSinkOptions):
    path: RemotePath = named("path", min_length=1, description=FOLDER)

    ignored = (*LocalFileSinkOptions.ignored, *_IGNORED)
    unsupported = LocalFileSinkOptions.unsupported


class S3FileSource(LocalFileSource):
    options_model = S3SourceOptions
    is_local = False


class S3FileSink(LocalFileSink):
    options_model = S3SinkOptions
