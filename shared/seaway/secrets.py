"""Secrets travel as references (`${env:NAME}`, `${file:PATH}`) or sealed, and are resolved where they are used."""

import base64
import binascii
import functools
import hashlib
import os
import re
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from seaway.delegation import delegated
from seaway.errors import BadInput
from seaway.settings import Settings

_REFERENCE = re.compile(r"\$\{(env|file|sealed1):([^}]+)\}")


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def seal(text: str, settings: Settings) -> str:
    """The same text always seals to the same bytes, so jobs with equal credentials can share work."""
    if not text or is_reference(text):
        return text
    sealed = _cipher(settings).encrypt(text.encode(errors="surrogatepass"), None)
    return "${sealed1:" + base64.urlsafe_b64encode(sealed).decode().rstrip("=") + "}"


def resolve(text: str, settings: Settings) -> str:
    match = _REFERENCE.fullmatch(text)
    return _look_up(match[1], match[2], settings) if match else text


@delegated
def _look_up(kind: str, name: str, settings: Settings) -> str:
    if kind == "env":
        if name not in os.environ:
            raise BadInput(f"The variable {name} is not set.", "Set it in the environment of Seaway's services.")
        return os.environ[name]
    if kind == "file":
        try:
            return Path(name).read_text(encoding="utf-8-sig").rstrip("\r\n")
        except (OSError, ValueError):
            raise BadInput(f"The file {name} cannot be read as text.", "Let Seaway's services read it.") from None
    try:
        return _cipher(settings).decrypt(base64.urlsafe_b64decode(name + "=="), None).decode()
    except (InvalidTag, binascii.Error, ValueError):
        raise BadInput(
            "A password was sealed with another key.", "Give the client and every service the same SEAWAY_KEY."
        ) from None


def resolve_within(text: str, settings: Settings) -> str:
    """For text that has references among other things, such as a URL. A sealed part may hold more of them."""
    return _REFERENCE.sub(lambda match: _resolve_part(match, settings), text)


def references_in(text: str) -> list[tuple[str, str]]:
    """The kind and the name of each reference to a variable or a file."""
    return [(kind, name) for kind, name in _REFERENCE.findall(text) if kind != "sealed1"]


def unsealed(text: str, settings: Settings) -> str:
    """With its sealed parts opened, and its other references as they are."""

    def opened(match: re.Match[str]) -> str:
        return unsealed(resolve(match[0], settings), settings) if match[1] == "sealed1" else match[0]

    return _REFERENCE.sub(opened, text)


def _resolve_part(match: re.Match[str], settings: Settings) -> str:
    text = resolve(match[0], settings)
    return resolve_within(text, settings) if match[1] == "sealed1" else text


def _cipher(settings: Settings) -> AESSIV:
    if key := os.environ.get("SEAWAY_KEY"):
        return _derive(key)
    path = settings.home / "key"
    if not path.exists():
        if settings.kafka:
            raise BadInput(
                "There is no key to seal or open a password with.",
                "Set SEAWAY_KEY to one long random value everywhere, or give the password as ${env:NAME}.",
            )
        _generate_key(path)
    return _derive(path.read_text().strip())


def _generate_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(os.urandom(32).hex())
        draft.flush()
        os.fsync(draft.fileno())
        try:
            path.hardlink_to(draft.name)  # Unlike a rename, this never replaces a key that another process made.
        except FileExistsError:
            return


@functools.cache
def _derive(key: str) -> AESSIV:
    return AESSIV(hashlib.sha512(key.encode()).digest())
