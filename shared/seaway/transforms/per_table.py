"""The options that give a transform's work to some tables only, or other options to each."""

import re
from collections.abc import Sequence
from typing import Any

from seaway.errors import BadInput
from seaway.jobs.options import Options, named
from seaway.model.tables import TableSchema
from seaway.transforms.protocols import Step, Transform, TransformWithRules, unchanged


class PerTableOptions(Options):
    pattern: str = named("table_match_regex", default=".*", description="Other tables pass unchanged.")
    entries: tuple[dict[str, Any], ...] = named(
        "table_transform", default=(), description="Blocks with a `table_path`, and all the options for that table."
    )


class PerTable:
    def __init__(self, plugin: Any, values: dict[str, Any], name: str) -> None:
        owner = f"{name} transform"
        options = PerTableOptions.parse(values, owner)
        try:
            self._pattern = re.compile(options.pattern)
        except (re.error, OverflowError, ValueError, RecursionError) as error:
            raise BadInput(f"{owner}: table_match_regex is not a regular expression: {error}.", "Correct it.") from None
        if not all(isinstance(entry.get("table_path"), str) for entry in options.entries):
            raise BadInput(f"{owner}: an entry of table_transform has no table_path.", "Name its table.")
        self._own: dict[str, Transform] = {
            entry["table_path"]: plugin(plugin.options_model.parse(entry, owner)) for entry in options.entries
        }
        self._common: Transform | None = None
        if not options.entries or plugin.options_model.is_set_in(values):
            self._common = plugin(plugin.options_model.parse(values, owner))

    def bind(self, table: TableSchema) -> list[Step]:
        transform = self._own.get(table.path) or (self._common if self._pattern.fullmatch(table.path) else None)
        return transform.bind(table) if transform else [unchanged(table)]

    def idle_rules(self, tables: Sequence[TableSchema]) -> list[str]:
        return self._common.idle_rules(tables) if isinstance(self._common, TransformWithRules) else []
