"""The setting `kafka_security`: its keys, which are librdkafka's, and what they come to once checked and resolved."""

import os
import re
import ssl
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from seaway.delegation import delegated
from seaway.errors import BadInput, did_you_mean
from seaway.secrets import resolve
from seaway.settings import Settings

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")

_HOST_CHECK = "ssl.endpoint.identification.algorithm"
_SASL_KEYS = ("sasl.mechanism", "sasl.username", "sasl.password")
_PEM_KEYS = tuple(f"ssl.{what}.{form}" for what in ("ca", "certificate", "key") for form in ("location", "pem"))
KEYS = ("security.protocol", *_SASL_KEYS, *_PEM_KEYS, "ssl.key.password", _HOST_CHECK)
_INSTEAD_OF_JAVAS = {
    "sasl.jaas": "Give sasl.username and sasl.password.",
    "ssl.truststore": "Give ssl.ca.location, a PEM file.",
    "ssl.keystore": "Give ssl.certificate.location and ssl.key.location, as PEM files.",
}


@dataclass(frozen=True)
class Login:
    mechanism: str
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Tls:
    """Certificates and the key are PEM text. The key is PKCS #8 and not encrypted, which every client reads."""

    authorities: str = ""  # Empty means the system's.
    certificate: str = ""
    key: str = field(default="", repr=False)
    checks_host: bool = True

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = self.checks_host
        if self.authorities:
            context.load_verify_locations(cadata=self.authorities)
        else:
            context.load_default_certs()
        if self.certificate:
            from seaway.bus.pem import locked_key

            # Python takes a key only from a file, so it passes through one under a password that is never stored.
            password = os.urandom(24).hex().encode()
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(locked_key(self.key, password) + self.certificate.encode())
                try:
                    context.load_cert_chain(file.name, password=password)
                except ssl.SSLError as error:
                    raise _bad(f"the certificate cannot be used ({error.reason})", "Have a new one issued.") from None
        return context


@dataclass(frozen=True)
class Security:
    tls: Tls | None = None
    login: Login | None = None

    @property
    def protocol(self) -> str:
        return protocol_of(bool(self.tls), bool(self.login))


def protocol_of(has_tls: bool, has_sasl: bool) -> str:
    return ("SASL_" if has_sasl else "") + ("SSL" if has_tls else "PLAINTEXT")


@delegated
def security_of(settings: Settings) -> Security:
    """Reads files and variables at each call, so a new client gets renewed credentials."""
    if not (settings.kafka and settings.kafka_security):
        return Security()
    given = _Given(settings)
    has_login = bool(given.keys_of("sasl."))
    protocol = given.choice("security.protocol", PROTOCOLS, default=protocol_of(True, has_login))
    has_tls, has_sasl = protocol.endswith("SSL"), protocol.startswith("SASL")
    for prefix, is_used in (("ssl.", has_tls), ("sasl.", has_sasl)):
        if not is_used and (unused := given.keys_of(prefix)):
            fitting = protocol_of(has_tls or bool(given.keys_of("ssl.")), has_sasl or has_login)
            raise _bad(f"{protocol} does not use {unused[0]}", f"Set security.protocol to {fitting}, or take it out.")
    return Security(_tls(given) if has_tls else None, _login(given) if has_sasl else None)


class _Given:
    """No error repeats a value, since a secret may have been put under the wrong key."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._written = {_known(name): text for name, text in settings.kafka_security.items()}

    def keys_of(self, prefix: str) -> list[str]:
        return [key for key, text in self._written.items() if text and key.startswith(prefix)]

    def text(self, key: str) -> str:
        try:
            return resolve(self._written.get(key, ""), self._settings)
        except BadInput as error:
            raise BadInput(f"kafka_security: {key}: {error.cause}", error.fix) from None

    def choice(self, key: str, choices: Collection[str], default: str = "") -> str:
        text = self.text(key) or default
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        raise _bad(f"{key} is {'not supported' if text else 'missing'}", f"Choose one of: {', '.join(choices)}.")

    def pem(self, stem: str) -> str:
        if self._written.get(f"{stem}.pem") and self._written.get(f"{stem}.location"):
            raise _bad(f"both {stem}.pem and {stem}.location are set", "Take one out.")
        location = self.text(f"{stem}.location")
        if "-----BEGIN" in location:
            raise _bad(f"{stem}.location holds a file's contents", f"Give the file's path, or use {stem}.pem.")
        if not location:
            return self.text(f"{stem}.pem")
        try:
            return Path(location).expanduser().read_text(errors="replace") or "empty"
        except (OSError, RuntimeError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "it is not a path"
            raise _bad(
                f"{stem}.location cannot be read: {reason}", "Give a path that every service can read."
            ) from None


def _known(name: str) -> str:
    key = re.sub("[_-]", ".", name.lower()).replace("mechanisms", "mechanism")
    if key in KEYS:
        return key
    shown = re.split(r"[^\w.-]", name)[0][:60]  # `name=value` in place of `name: value` makes the value part of it.
    fixes = [fix for prefix, fix in _INSTEAD_OF_JAVAS.items() if key.startswith(prefix)]
    if shown in KEYS:
        raise _bad(f"a key that starts with {shown} is not known", "Write `name: value`, with a space after the colon.")
    raise _bad(f"there is no key {shown!r}", fixes[0] if fixes else f"{did_you_mean(shown, KEYS)}See docs/kafka.md.")


def _login(given: _Given) -> Login:
    mechanism = given.choice("sasl.mechanism", MECHANISMS)
    username, password = given.text("sasl.username"), given.text("sasl.password")
    for key, text in (("sasl.username", username), ("sasl.password", password)):
        if not text:
            raise _bad(f"{key} is missing or empty", "Give it as text, as ${env:NAME} or as ${file:PATH}.")
        if re.search("[\0\ud800-\udfff]", text):
            raise _bad(f"{key} has a character that SASL cannot carry", "Give it in UTF-8, without NUL.")
    return Login(mechanism, username, password)


def _tls(given: _Given) -> Tls:
    from seaway.bus.pem import only_certificates, plain_key  # Slow to import.

    checks_host = given.choice(_HOST_CHECK, ("https", "none"), default="https") == "https"
    authorities, certificate, key = (given.pem(f"ssl.{what}") for what in ("ca", "certificate", "key"))
    if bool(certificate) != bool(key):
        raise _bad("a client certificate needs its key, and a key its certificate", "Set both, or neither.")
    if key:
        key = plain_key(key, given.text("ssl.key.password"), certificate)
    authorities = only_certificates(authorities, "ssl.ca")
    certificate = only_certificates(certificate, "ssl.certificate")
    return Tls(authorities, certificate, key, checks_host)


def _bad(cause: str, fix: str) -> BadInput:
    return BadInput(f"kafka_security: {cause}.", fix)
