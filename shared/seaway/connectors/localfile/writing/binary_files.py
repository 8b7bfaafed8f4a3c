"""Stages rows of `data`, `relativePath` and `partIndex` as the files that they were cut from."""

import contextlib
import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import distinct_codes, text_bytes
from seaway.connectors.lakes.staging_folder import STAGING_FOLDER
from seaway.connectors.localfile.writing.layout import Layout
from seaway.errors import TableFault
from seaway.formats.request import BINARY_COLUMNS, shown
from seaway.model.progress import StagedFile
from seaway.rows.typed import typed_batch


def stage_binary(layout: Layout, batches: Iterable[pa.RecordBatch]) -> tuple[int, list[StagedFile]]:
    with contextlib.ExitStack() as opened:
        return _stage(layout, batches, opened)


def _stage(
    layout: Layout, batches: Iterable[pa.RecordBatch], opened: contextlib.ExitStack
) -> tuple[int, list[StagedFile]]:
    current = None
    files: dict[str, StagedFile] = {}
    parts: dict[str, int] = {}
    for batch in (typed_batch(batch, layout.table) for batch in batches if batch.num_rows):
        data, names, indices = (batch[column.name] for column in BINARY_COLUMNS)
        edges = np.flatnonzero(np.diff(distinct_codes(names), prepend=-1, append=-1))
        for start, stop in itertools.pairwise(edges.tolist()):
            name = names[start].as_py() or ""
            if name not in files:
                files[name], parts[name] = layout.staged(_inside(layout, name)), 0
            found = indices[start:stop].to_numpy(zero_copy_only=False)
            if data[start:stop].null_count or (found != parts[name] + np.arange(stop - start)).any():
                raise TableFault(
                    f"The parts of the file {shown(name)} are not all there, once each and in order.",
                    "Pass the rows of a binary source on without filtering them.",
                )
            if name != current:
                opened.close()
                stream, current = opened.enter_context(layout.disk.create(files[name].staged, parts[name] > 0)), name
            stream.write(text_bytes(data[start:stop]))
            parts[name] += stop - start
    opened.close()
    for folder in {Path(file.staged).parent for file in files.values()}:
        layout.disk.sync(folder)
    return sum(parts.values()), list(files.values())


def _inside(layout: Layout, name: str) -> Path:
    folder, steps = layout.folder, Path(name).parts
    odd = not steps or "\0" in name or steps[0] in ("/", STAGING_FOLDER) or ".." in steps
    if (
        odd
        or any(len(step.encode()) > 255 for step in steps)
        or not layout.disk.real(folder / name).is_relative_to(layout.disk.real(folder))
    ):
        raise TableFault(f"{shown(name)} is not the name of a file inside {layout.url}.", "Correct relativePath.")
    return folder / name
