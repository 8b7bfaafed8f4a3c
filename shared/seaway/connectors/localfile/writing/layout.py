"""Where files go, and what they hold. Staged ones lie in a folder and under a suffix that no reader picks up."""

import re
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from seaway.connectors.lakes.staging_folder import STAGING_FOLDER
from seaway.connectors.localfile.sink_options import LocalFileSinkOptions
from seaway.connectors.protocols import Writer
from seaway.disks.base import Disk
from seaway.errors import BadInput
from seaway.formats import partitions
from seaway.jobs.placeholders import fill_columns, fill_placeholders
from seaway.model.base import digest
from seaway.model.progress import StagedFile
from seaway.model.tables import Column, TableSchema

# What a stream adds to each row.
OPERATION, POSITION, COMMIT_TIME = "_operation", "_position", "_commit_time"
GENERATION, BEFORE, UNCHANGED = "_generation", "_before", "_unchanged"
CHANGE_COLUMNS = (OPERATION, POSITION, COMMIT_TIME, GENERATION, BEFORE, UNCHANGED)


def staging_path(options: LocalFileSinkOptions, writer: Writer) -> Path:
    """On the same file system as the published files, so that a rename can publish."""
    fixed, placeholder, _ = options.path.partition("${")
    return Path(fixed.rpartition("/")[0] or "/" if placeholder else fixed) / STAGING_FOLDER / writer.pipeline


@dataclass(frozen=True)
class Layout:
    """Of one table."""

    options: LocalFileSinkOptions
    writer: Writer
    table: TableSchema
    disk: Disk

    @property
    def folder(self) -> Path:
        template = self.options.path
        if "${" not in template and self.writer.table_count > 1 and not self.options.file_name:
            template += "/${schema_name}/${table_name}"
        return Path(fill_placeholders(template, self.table, partitions.escape))

    @property
    def url(self) -> str:
        return self.disk.url(self.folder)

    @property
    def partition_keys(self) -> tuple[str, ...]:
        return fill_columns(self.options.partition_by, self.table)

    @property
    def partition_expression(self) -> str:
        return self.options.partition_expression or partitions.default_expression(len(self.partition_keys))

    @property
    def columns(self) -> list[Column]:
        """Those in the files. A partition's column is left out only if the folder's name has its value."""
        keys = enumerate(() if self.options.partition_in_file else self.partition_keys)
        in_path = {key for place, key in keys if f"${{v{place}}}" in self.partition_expression}
        chosen = dict.fromkeys(fill_columns(self.options.sink_columns, self.table))
        return [c for c in [self.table.column(name) for name in chosen] or self.table.carried if c.name not in in_path]

    @property
    def has_changes(self) -> bool:
        return self.writer.follows and self.table.changelog

    @property
    def sheet_name(self) -> str:
        return fill_placeholders(self.options.sheet_name, self.table, others_stay=True) or self.table.name

    @property
    def prefix(self) -> str:
        """Tells an earlier plain copy of the same table, which a new one may replace, from every other file."""
        return f"{'changes' if self.writer.follows else 'copy'}-{self._origin}-"

    @property
    def cursor_file(self) -> Path:
        return self.folder / f"{self.cursors_prefix}{self._origin}-{digest(self.writer.job_name)}"

    @property
    def cursors_prefix(self) -> str:
        return f".seaway-cursor-{digest(self.options.file_name)[:8]}-"

    def is_of_this_job(self, file: Path) -> bool:
        job = re.escape(self.writer.pipeline.rpartition("-")[0])
        return re.search(rf"[-_]({job}-\d+(\.\d+)?|{re.escape(self.writer.pipeline)})[-_]", file.name) is not None

    def staged(self, published: Path | str, order: str = "") -> StagedFile:
        name = f"{self.writer.epoch}-{order}-{uuid.uuid4().hex[:12]}.staged"
        return StagedFile(staged=str(staging_path(self.options, self.writer) / name), published=str(published))

    def new_file(self, partition: str, order: str, number: int) -> StagedFile:
        """`order` and `number` make a folder's files sort as their rows do."""
        options, unique = self.options, uuid.uuid4().hex[:12]
        if options.file_name:
            name = options.file_name
        elif options.name_expression:
            stem = self.custom_stem(f"T_{self.writer.pipeline}_{order}_{number:05}{unique}", self._now())
            name = f"{stem}{'' if options.single_file else f'_{number}'}{options.extension}"
        else:
            name = f"{self.prefix}{self.writer.pipeline}-{order}-{number:05}-{unique}{options.extension}"
        return self.staged(self.folder / partition / name, f"{order}-{number:09}")

    def custom_stem(self, transaction: str, now: str) -> str:
        expression = self.options.name_expression
        if "${transactionId}" not in expression and (self.options.unique_names or self.writer.follows):
            expression = "${transactionId}_" + expression
        for name, value in (("transactionId", transaction), ("now", now), ("uuid", str(uuid.uuid4()))):
            expression = expression.replace(f"${{{name}}}", value)
        stem = fill_placeholders(expression, self.table, partitions.escape)
        if len(stem.encode()) > 200:
            raise BadInput("file_name_expression gives a name that is too long.", "Shorten it.")
        return stem

    @property
    def _origin(self) -> str:
        return digest(self.writer.endpoint, self.table.full_name)[:8]

    def _now(self) -> str:
        if "${now}" not in self.options.name_expression:
            return ""
        import numpy as np
        import pyarrow as pa

        from seaway.changes.arrays import arrow_numbers
        from seaway.values.date_patterns import DatePattern

        now = arrow_numbers(np.array([time.time_ns() // 1000 + time.localtime().tm_gmtoff * 10**6]))
        text = DatePattern(self.options.name_time_format).format(now.view(pa.timestamp("us")))[0].as_py()
        return str(text).replace("/", "-")
