"""TLS and SASL for Spark's Kafka source.

Secrets go by reference, since Spark's redaction misses the options in a query's parsed plan.
"""

from pathlib import Path

from seaway.bus.security import Security

_LOGIN_MODULES = "org.apache.kafka.common.security."
_PROVIDER = "org.apache.kafka.common.config.provider.DirectoryConfigProvider"
_SECRET = ("sasl.jaas.config", "ssl.keystore.key")


def can_be_referred_to(folder: Path) -> bool:
    return not set(str(folder)) & set(":}")


def security_options(security: Security, folder: Path) -> dict[str, str]:
    """`folder` is private, and lives as long as the query."""
    values = _client_settings(security)
    for name in values.keys() & _SECRET:
        (folder / name).touch(0o600)
        (folder / name).write_text(values[name], encoding="utf-8")
        values[name] = f"${{dir:{folder}:{name}}}"
        values |= {"config.providers": "dir", "config.providers.dir.class": _PROVIDER}
    return {f"kafka.{name}": value for name, value in values.items()}


def _client_settings(security: Security) -> dict[str, str]:
    values = {"security.protocol": security.protocol}
    if login := security.login:
        module = "plain.PlainLoginModule" if login.mechanism == "PLAIN" else "scram.ScramLoginModule"
        credentials = f"username={jaas_text(login.username)} password={jaas_text(login.password)}"
        values["sasl.mechanism"] = login.mechanism
        values["sasl.jaas.config"] = f"{_LOGIN_MODULES}{module} required {credentials};"
    if tls := security.tls:
        values["ssl.endpoint.identification.algorithm"] = "https" if tls.checks_host else ""
        if tls.authorities:
            values |= {"ssl.truststore.type": "PEM", "ssl.truststore.certificates": tls.authorities}
        if tls.certificate:
            values |= {"ssl.keystore.type": "PEM", "ssl.keystore.key": tls.key}
            values["ssl.keystore.certificate.chain"] = tls.certificate
    return values


def jaas_text(text: str) -> str:
    return '"' + text.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})) + '"'
