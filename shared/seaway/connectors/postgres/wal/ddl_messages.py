"""What the event trigger writes into the log: a signature, a table's id, and its description as JSON.

Any user can write a message with the same prefix, so only signed ones leave the capture.
"""

import hashlib
import hmac

PREFIX = "seaway.schema"
FORMAT = 1
_SIGNATURE_BYTES = 32


def signed_sql(body: str, key: str) -> str:
    """HMAC-SHA256 without an extension. The key is its two padded forms, inner and outer."""
    return f"sha256({key}.outer_pad || sha256({key}.inner_pad || {body})) || {body}"


def verified(content: bytes, key: bytes) -> bytes | None:
    signature, body = content[:_SIGNATURE_BYTES], content[_SIGNATURE_BYTES:]
    return body if key and hmac.compare_digest(signature, hmac.digest(key, body, hashlib.sha256)) else None
