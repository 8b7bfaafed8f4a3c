"""TLS and SASL for Spark's Kafka source."""

from seaway.bus.security import Security
from seaway_worker.engine.kafka_login import PROVIDER, Sealer

_LOGIN_MODULES = "org.apache.kafka.common.security."
_SECRET = ("sasl.jaas.config", "ssl.keystore.key")


def security_options(security: Security, sealer: Sealer) -> dict[str, str]:
    values = _client_settings(security)
    for name in values.keys() & _SECRET:
        values |= PROVIDER | {name: sealer.seal(values[name])}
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
