"""What the options of `seaway sync` add to its job."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seaway.errors import BadInput

HASH_KEY = "SEAWAY_HASH_KEY"
_FOR_STREAMS = ("soft_delete", "schema_changes", "drop_tables", "ignore_truncate", "accept_cascades")


@dataclass(frozen=True)
class SyncRules:
    exclude: Sequence[str] = ()
    rename: Sequence[str] = ()
    skip_columns: Sequence[str] = ()
    hash_columns: Sequence[str] = ()
    where: Sequence[str] = ()
    soft_delete: bool = False
    change_columns: bool = False
    column_types: Sequence[str] = ()
    schema_changes: str = ""
    drop_tables: bool = False
    ignore_truncate: bool = False
    bad_rows: str = ""
    nul_characters: str = ""
    invalid_dates: str = ""
    accept_cascades: bool = False

    def added_to(self, job: dict[str, Any]) -> dict[str, Any]:
        follows = job["env"]["job.mode"] == "STREAMING"
        if not follows and (given := next((name for name in _FOR_STREAMS if getattr(self, name)), None)):
            raise BadInput(f"--{given.replace('_', '-')} is about changes.", "Add --follow, or leave it out.")
        env = {
            "schema-changes.policy": self.schema_changes,
            "schema-changes.drop-tables": self.drop_tables,
            "schema-changes.ignore-truncate": self.ignore_truncate,
            "bad-rows": self.bad_rows,
        }
        source = {
            "exclude-tables": follows and [*self.exclude],
            "foreign-key-cascades": self.accept_cascades and "accept",
        }
        sink = {
            "column_types": self._types(),
            "nul_characters": self.nul_characters,
            "invalid_dates": self.invalid_dates,
        }
        blocks = [job["source"][0] | _given(source), *self._transforms(follows), job["sink"][0] | _given(sink)]
        for place in range(len(blocks) - 1) if len(blocks) > 2 else ():
            blocks[place]["plugin_output"] = blocks[place + 1]["plugin_input"] = f"step{place}"
        parts = {"env": job["env"] | _given(env), "source": blocks[:1], "transform": blocks[1:-1], "sink": blocks[-1:]}
        return _given(parts)

    def _transforms(self, follows: bool) -> list[dict[str, Any]]:
        """In this order, so that every rule goes by the source's names."""
        marks = {"operation": "_operation", "commit_time": "_committed_at"} if self.change_columns else {}
        chain: list[tuple[str, dict[str, Any]]] = [
            ("MapTables", {"exclude": not follows and [*self.exclude]}),
            ("FilterRows", {"where": [*self.where]}),
            ("DropColumns", {"columns": [*self.skip_columns]}),
            ("HashColumns", {"columns": [*self.hash_columns], "secret": self.hash_columns and _hash_key()}),
            ("ChangeColumns", marks | {"soft_delete": self.soft_delete and "_deleted"}),
            ("MapTables", {"rename": [*self.rename]}),
        ]
        return [{"plugin_name": plugin} | _given(options) for plugin, options in chain if _given(options)]

    def _types(self) -> dict[str, str]:
        pairs = [rule.rpartition("=")[::2] for rule in self.column_types]
        if not all(map(all, pairs)):
            raise BadInput("A --type is malformed.", "Write one like 'orders.total=numeric(30,4)'.")
        return {name.strip(): spelling.strip() for name, spelling in pairs}


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _hash_key() -> str:
    if len(key := os.environ.get(HASH_KEY, "")) < 8:
        raise BadInput(
            "--hash-columns needs a key, or else anyone could test a guess against a hash.",
            f"Set {HASH_KEY} to a secret of at least 8 characters. The same key gives the same hashes.",
        )
    return key
