"""Finds out why a broker hangs up. Kafka's clients only say that it did. No password is sent."""

import re
import socket
import ssl
import struct
from contextlib import suppress
from dataclasses import dataclass

from seaway.bus.security import Security, protocol_of
from seaway.errors import BadInput

_TIMEOUT_S = 2
_SASL_HANDSHAKE, _CORRELATION_ID = 17, 1
_UNSUPPORTED_MECHANISM, _NOT_A_SASL_LISTENER = 33, 34
_WRONG_HOST = (62, 64)  # OpenSSL's codes, for a name and for an address.


@dataclass(frozen=True)
class _Answer:
    has_sasl: bool
    mechanisms: tuple[str, ...]


def mismatch(server: str, security: Security) -> BadInput | None:
    """None if the broker would let such a client log in, or cannot be reached."""
    has_tls = security.tls is not None
    try:
        answer = _greet(server, security.tls.context() if security.tls else None)
    except ssl.SSLCertVerificationError as error:
        return _distrust(server, error)
    except OSError as error:
        if security.tls and _is_about_our_certificate(error):
            return _distrusted(server, has_certificate=bool(security.tls.certificate))
        return None if isinstance(error, TimeoutError) else _other_transport(server, security)
    if answer.has_sasl != bool(security.login):
        return _wrong_protocol(server, protocol_of(has_tls, answer.has_sasl), security)
    if security.login and security.login.mechanism not in answer.mechanisms:
        return BadInput(
            f"Kafka at {server} does not offer the mechanism {security.login.mechanism}.",
            f"Set sasl.mechanism in kafka_security to one that it does: {', '.join(answer.mechanisms)}.",
        )
    return None


def _other_transport(server: str, security: Security) -> BadInput | None:
    with suppress(OSError):
        if security.tls:
            return _wrong_protocol(server, protocol_of(False, _greet(server, None).has_sasl), security)
        try:
            _greet(server, ssl.create_default_context())
        except ssl.SSLError as error:
            if not (isinstance(error, ssl.SSLCertVerificationError) or _is_about_our_certificate(error)):
                raise
        return _wrong_protocol(server, "SASL_SSL" if security.login else "SSL or SASL_SSL", security)
    return None


def _greet(server: str, context: ssl.SSLContext | None) -> _Answer:
    """Asks for a mechanism that does not exist. The refusal tells which do."""
    parts = re.fullmatch(r"(?:\w+://)?\[?(.*?)]?(?::(\d{1,5}))?", server)
    if not parts or int(parts[2] or 0) > 65535:
        raise ConnectionError
    host, port = parts[1], int(parts[2] or 9092)
    request = struct.pack(">hhihh1s", _SASL_HANDSHAKE, 1, _CORRELATION_ID, 0, 1, b"?")
    try:
        with (
            socket.create_connection((host, port), _TIMEOUT_S) as plain,
            context.wrap_socket(plain, server_hostname=host) if context else plain as connection,
            connection.makefile("rb") as response,
        ):
            with suppress(ConnectionError, ssl.SSLEOFError):  # The broker may have said why it hung up.
                connection.sendall(struct.pack(">i", len(request)) + request)
            _size, correlation_id, code, count = struct.unpack(">iihi", response.read(14))
            if correlation_id != _CORRELATION_ID or code not in (_UNSUPPORTED_MECHANISM, _NOT_A_SASL_LISTENER):
                raise ConnectionError
            names = [response.read(*struct.unpack(">H", response.read(2))).decode() for _ in range(count)]
    except (struct.error, UnicodeError):
        raise ConnectionError from None
    return _Answer(code == _UNSUPPORTED_MECHANISM, tuple(sorted(names)))


def _is_about_our_certificate(error: OSError) -> bool:
    return bool(re.search("ALERT_.*(CERTIFICATE|UNKNOWN_CA)", getattr(error, "reason", None) or ""))


def _distrust(server: str, error: ssl.SSLCertVerificationError) -> BadInput:
    if error.verify_code in _WRONG_HOST:
        return BadInput(
            f"The certificate of Kafka at {server} is for another host.",
            "Name the broker as its certificate does, or have the certificate cover this name.",
        )
    return BadInput(
        f"The certificate of Kafka at {server} is not trusted: {error.verify_message}.",
        "Set ssl.ca.location in kafka_security to the authority that signed it, or renew it if it has expired.",
    )


def _distrusted(server: str, has_certificate: bool) -> BadInput:
    return BadInput(
        f"Kafka at {server} {'does not accept the' if has_certificate else 'asks for a'} client certificate.",
        "Set ssl.certificate.location and ssl.key.location in kafka_security to a valid one that the brokers trust.",
    )


def _wrong_protocol(server: str, spoken: str, security: Security) -> BadInput:
    return BadInput(
        f"Kafka at {server} speaks {spoken}, not {security.protocol}.",
        "Correct security.protocol in kafka_security, or the port.",
    )
