"""What the TLS parameters of a URL ask for, in the spellings of MySQL's and MariaDB's clients."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass

from seaway.errors import BadInput

_MODES = ("disabled", "preferred", "required", "verifyca", "verifyidentity")
_MARIADB_MODES = {"disable": "disabled", "trust": "required", "require": "required", "verifyfull": "verifyidentity"}
_JAVA_STORES = ("trustcertificatekeystoreurl", "clientcertificatekeystoreurl", "truststore", "keystore")


def plain_word(text: str) -> str:
    """`sslMode`, `ssl-mode` and `ssl_mode` are one."""
    return re.sub(r"[-_]", "", text).lower()


@dataclass(frozen=True)
class Tls:
    mode: str = "preferred"
    authority: str = ""
    certificate: str = ""
    key: str = ""

    @classmethod
    def of(cls, parameters: Mapping[str, str]) -> "Tls":
        """The parameters' names are plain words."""
        if any(name in parameters for name in _JAVA_STORES):
            raise BadInput("Java key stores cannot be read.", "Give PEM files as `ssl-ca`, `ssl-cert` and `ssl-key`.")
        authority = parameters.get("sslca") or parameters.get("serversslcert", "")
        mode = plain_word(parameters.get("sslmode") or _implied_mode(parameters, bool(authority)))
        mode = _MARIADB_MODES.get(mode, mode)
        if mode not in _MODES:
            raise BadInput(
                "The URL's `ssl-mode` is unknown.", "Use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY."
            )
        return cls(mode, authority, parameters.get("sslcert", ""), parameters.get("sslkey", ""))

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = self.mode == "verifyidentity"
        try:
            if not self.mode.startswith("verify"):
                context.verify_mode = ssl.CERT_NONE
            elif self.authority:
                context.load_verify_locations(self.authority)
            else:
                context.load_default_certs()
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key or None, password="")
        except OSError as error:
            raise BadInput(
                f"A certificate or key of the URL cannot be read: {error.strerror}.",
                "Check that `ssl-ca`, `ssl-cert` and `ssl-key` name PEM files without a passphrase.",
            ) from None
        return context


def _implied_mode(parameters: Mapping[str, str], has_authority: bool) -> str:
    def is_on(*names: str) -> bool:
        return any(parameters.get(name, "").lower() in ("true", "1", "yes") for name in names)

    if is_on("sslverifyidentity"):
        return "verifyidentity"
    if has_authority or is_on("verifyservercertificate", "sslverifycert"):
        return "verifyca"
    if is_on("requiressl", "usessl", "ssl"):
        return "required"
    return "disabled" if "usessl" in parameters or "ssl" in parameters else "preferred"
