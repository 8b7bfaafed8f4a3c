"""Whether a column's values are sure to outlast a change of its type."""

import unicodedata

from seaway.connectors.mysql.collations import character_bytes, charset_of
from seaway.connectors.mysql.column_kinds import BINARIES, LABELLED, TEXTS
from seaway.connectors.mysql.ddl.native_types import BLOB_BYTES, INTEGER_BITS, TEXT_BYTES, NativeType
from seaway.model.tables import Column

_EXACT = (*INTEGER_BITS, "decimal")


def keeps_values(before: Column, after: Column, strict: bool) -> bool:
    """A `strict` server refuses the change if a number is out of range, but still rounds, and cuts spaces."""
    if (before.native_type, charset_of(before.collation)) == (after.native_type, charset_of(after.collation)):
        return before.labels == after.labels
    old, new = NativeType.of(before), NativeType.of(after)
    if old.base in _EXACT and new.base in _EXACT:
        fits = new.bounds[0] <= old.bounds[0] and old.bounds[1] <= new.bounds[1] and old.unsigned >= new.unsigned
        return old.scale <= new.scale and (fits or (strict and new.base != "decimal" and old.base != "decimal"))
    if old.base in (*TEXTS, *LABELLED):
        return _keeps_text(old, new, before.collation, after.collation)
    if old.base in BINARIES and new.base in BINARIES and new.base != "binary":
        return BLOB_BYTES.get(old.base, old.size) <= BLOB_BYTES.get(new.base, new.size)
    return old.base == new.base and old.base in ("datetime", "timestamp", "bit") and old.size <= new.size


def _keeps_text(old: NativeType, new: NativeType, old_collation: str, new_collation: str) -> bool:
    charsets = charset_of(old_collation), charset_of(new_collation)
    if charsets[0] != charsets[1] and (charsets[1] != "utf8mb4" or charsets[0] == "binary"):
        return False
    if new.base in LABELLED:
        return old.base == new.base and _keeps_labels(old, new)
    if new.base not in TEXTS or old.base == "set" or (new.base == "char" and old.base not in ("char", "enum")):
        return False
    characters = max(map(len, old.labels)) if old.labels else TEXT_BYTES.get(old.base, old.size)
    if new.base not in TEXT_BYTES:
        return characters <= new.size
    if old.base in TEXT_BYTES and charsets[0] in (charsets[1], "utf8mb3"):
        return characters <= TEXT_BYTES[new.base]
    return characters * character_bytes(new_collation) <= TEXT_BYTES[new.base]


def _keeps_labels(old: NativeType, new: NativeType) -> bool:
    """The server looks each value up among the new labels, by its collation, and takes the first that is equal."""
    if not has_distinct_labels(new):
        return False
    if old.base == "set":  # Its text lists the members in the labels' order.
        return tuple(label for label in new.labels if label in old.labels) == old.labels
    return set(old.labels) <= set(new.labels)


def has_distinct_labels(kind: NativeType) -> bool:
    """Even without case and accents. A lax server accepts labels that are not."""
    letters = (unicodedata.normalize("NFKD", label.casefold()) for label in kind.labels)
    plain = {"".join(c for c in label if not unicodedata.combining(c) and c <= "\uffff") for label in letters}
    return len(plain) == len(kind.labels)
