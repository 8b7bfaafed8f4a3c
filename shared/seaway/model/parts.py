"""A pipeline's tables and split progress as small named parts, so that a checkpoint carries only what has changed."""

from collections import defaultdict
from collections.abc import Mapping

from seaway.model.base import Message
from seaway.model.progress import Cursor, PipelineState, Split, StagedFile, StagedLoad, TableState

_Value = TableState | Split | StagedFile | None


class Part(Message):
    """Its name is `{kind}/{number}/{table id}`. A part of the kind `load` is empty: it says that the table has one."""

    table: TableState | None = None
    split: Split | None = None
    file: StagedFile | None = None


def changed_parts(before: PipelineState, after: PipelineState) -> dict[str, Part | None]:
    """None for a part that is gone."""
    changes: dict[str, Part | None] = {}
    for table_id in _replaced(before.tables, after.tables) | _replaced(before.loads, after.loads):
        old, new = _values(before, table_id), _values(after, table_id)
        changes |= dict.fromkeys(old.keys() - new.keys())
        for name, value in new.items():
            if name not in old or (old[name] is not value and old[name] != value):
                changes[name] = Part.model_validate({name.partition("/")[0]: value} if value else {})
    return changes


def assembled(cursor: Cursor | None, parts: Mapping[str, Part]) -> PipelineState:
    tables: dict[str, TableState] = {}
    loading: dict[str, list[tuple[int, Part]]] = defaultdict(list)
    for name, part in parts.items():
        _, number, table_id = name.split("/", 2)
        if part.table:
            tables[table_id] = part.table
        else:
            loading[table_id].append((int(number), part))
    loads = {}
    for table_id, numbered in loading.items():
        ordered = [part for _, part in sorted(numbered, key=lambda pair: pair[0])]
        splits, files = (p.split for p in ordered if p.split), (p.file for p in ordered if p.file)
        loads[table_id] = StagedLoad(splits=tuple(splits), files=tuple(files))
    return PipelineState(cursor=cursor, tables=tables, loads=loads)


def _replaced(before: Mapping[str, object], after: Mapping[str, object]) -> set[str]:
    """Records are immutable, so one that is still the same object need not be looked into."""
    return {key for key, value in after.items() if before.get(key) is not value} | (before.keys() - after.keys())


def _values(state: PipelineState, table_id: str) -> dict[str, _Value]:
    values: dict[str, _Value] = {}
    if table := state.tables.get(table_id):
        values[f"table/0/{table_id}"] = table
    if load := state.loads.get(table_id):
        values[f"load/0/{table_id}"] = None
        values |= {f"split/{split.number}/{table_id}": split for split in load.splits}
        values |= {f"file/{number}/{table_id}": file for number, file in enumerate(load.files)}
    return values
