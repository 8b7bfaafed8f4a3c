"""The user-defined types and collations under a column, from what the catalog says of them."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from seaway.connectors.postgres import catalog_queries, sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.details import UserType
from seaway.model.base import digest

_KINDS = {"e": "enum", "d": "domain", "c": "composite", "r": "range"}
_PROVIDERS = {"c": "libc", "i": "icu", "b": "builtin"}
# The names of pg_collation's columns differ between versions.
_COLLATION_OPTIONS = {
    "collcollate": "LC_COLLATE",
    "collctype": "LC_CTYPE",
    "colliculocale": "LOCALE",
    "colllocale": "LOCALE",
    "collicurules": "RULES",
}


class UserTypes:
    """A collation goes by its negated id."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self._entries = {int(oid): entry for oid, entry in entries.items() if entry}

    @classmethod
    def read(cls, connection: Connection, roots: Iterable[int]) -> Self:
        listed = ",".join(map(str, roots))
        return cls(connection.value(catalog_queries.types(f"'{{{listed}}}'::bigint[]")) if listed else {})

    def under(self, *roots: int) -> list[int]:
        """Each comes after its parts."""
        found: list[int] = []
        for root in roots:
            if entry := self._entries.get(root):
                found += [*self.under(*(() if entry.get("extension") else entry.get("parts", ()))), root]
        return list(dict.fromkeys(found))

    def needed(self, *roots: int) -> tuple[UserType, ...]:
        found = filter(None, (_user_type(self._entries[oid]) for oid in self.under(*roots)))
        return tuple({(each.kind, each.namespace, each.name): each for each in found}.values())

    def labels(self, oid: int) -> dict[str, int]:
        """In their order, each with the transaction that last wrote it."""
        return {label: int(writer) for label, writer in self._entries.get(oid, {}).get("labels") or ()}

    def stamps(self, *roots: int) -> dict[int, tuple[str, ...]]:
        """While a type loses none of its stamps, the text of its values stays as it is."""
        stamps = {}
        for oid in self.under(*roots):
            if self._entries[oid]["kind"] == "e":
                stamps[oid] = tuple(label_stamp(*each) for each in self.labels(oid).items())
            elif self._entries[oid]["kind"] == "c":
                stamps[oid] = (digest(self._entries[oid]["fields"]),)
        return stamps


def label_stamp(label: str, writer: int) -> str:
    return digest(label, writer)[:8]


def _user_type(entry: Mapping[str, Any]) -> UserType | None:
    named = {"namespace": entry["namespace"], "name": entry["name"]}
    if entry["kind"] == "collation":
        return UserType(kind="collation", definition=_collation(entry["entry"]), **named)
    if entry["is_array"] or entry["kind"] == "m":
        return None
    if entry["extension"]:
        return UserType(kind="extension", namespace=entry["extension"][0], name=entry["extension"][1])
    if entry["is_row"] or entry["kind"] not in _KINDS:
        return UserType(kind="base", **named)
    checks = {name: check for name, check in (entry["checks"] or {}).items() if check}
    more = {"labels": [label for label, _ in entry["labels"] or ()], "checks": checks}
    return UserType.model_validate(
        named | more | {"kind": _KINDS[entry["kind"]], "definition": entry["definition"] or ""}
    )


def _collation(entry: Mapping[str, Any]) -> str:
    options = {"PROVIDER": _PROVIDERS.get(entry["collprovider"], "libc")}
    options |= {option: sql.literal(entry[name]) for name, option in _COLLATION_OPTIONS.items() if entry.get(name)}
    options |= {} if entry["collisdeterministic"] else {"DETERMINISTIC": "false"}
    return "(" + ", ".join(f"{option} = {value}" for option, value in options.items()) + ")"
