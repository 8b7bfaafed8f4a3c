"""Ends a stored object with its checksum and format, after the Avro, where other readers pass over them."""

import hashlib

from seaway.errors import NeedsOperator

_MARK, _FORMAT = b"SEAWAY", b"1"
_DIGEST_BYTES = 16
_TRAILER_BYTES = _DIGEST_BYTES + len(_MARK) + len(_FORMAT)


def with_checksum(contents: bytes) -> bytes:
    return contents + _trailer(contents, _FORMAT)


def verified(stored: bytes | None) -> bytes | None:
    """None if it is missing, torn or corrupt."""
    if not stored:
        return None
    contents, version = stored[:-_TRAILER_BYTES], stored[-1:]
    if stored[-_TRAILER_BYTES:] != _trailer(contents, version):
        return None
    if version != _FORMAT:
        raise NeedsOperator("The checkpoint storage was written in a newer format.", "Upgrade Seaway.")
    return contents


def _trailer(contents: bytes, version: bytes) -> bytes:
    return hashlib.sha256(contents + version).digest()[:_DIGEST_BYTES] + _MARK + version
