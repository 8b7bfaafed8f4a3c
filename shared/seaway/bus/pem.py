"""Brings the certificates and the key in `kafka_security` into one form."""

import functools

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from seaway.errors import BadInput


def only_certificates(pem: str, name: str) -> str:
    """A file may hold comments, or the key as well."""
    return "".join(found.public_bytes(Encoding.PEM).decode() for found in _certificates(pem, name)) if pem else ""


@functools.lru_cache(maxsize=4)
def plain_key(pem: str, password: str, certificate: str) -> str:
    is_locked = "ENCRYPTED" in pem
    try:
        key = load_pem_private_key(pem.encode(), password.encode() if is_locked else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if is_locked:
            raise BadInput("kafka_security: ssl.key.password does not open the key.", "Correct it.") from None
        raise BadInput("kafka_security: ssl.key holds no PEM private key.", "Convert it with openssl.") from None
    if key.public_key() != _certificates(certificate, "ssl.certificate")[0].public_key():
        raise BadInput(
            "kafka_security: ssl.key is not the key of ssl.certificate.",
            "Give the key of the first certificate in that file.",
        )
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def locked_key(plain: str, password: bytes) -> bytes:
    key = load_pem_private_key(plain.encode(), None)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password))


def _certificates(pem: str, name: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem.encode(errors="replace"))
    except ValueError:
        raise BadInput(f"kafka_security: {name} holds no PEM certificate.", "Convert it with openssl.") from None
