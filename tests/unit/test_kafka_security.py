import pytest

from seaway.bus.clients import client_config
from seaway.bus.security import Login, Security, security_of
from seaway.errors import BadInput
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings
from tests.support.certificates import Authority

SECRET = "tide7x41q"
LOGIN = {"sasl.mechanism": "PLAIN", "sasl.username": "porter", "sasl.password": SECRET}


def settings_with(security):
    return Settings(kafka="brokers.invalid:9093", kafka_security=security)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority = Authority(folder)
    authority.issue("open")
    authority.issue("locked", password=SECRET)
    return folder


def test_protocol_is_encrypted_unless_it_is_said_not_to_be(files):
    assert security_of(settings_with({})) == Security()
    assert security_of(settings_with(LOGIN)).protocol == "SASL_SSL"
    assert security_of(settings_with({"ssl.ca.location": str(files / "ca.pem")})).protocol == "SSL"
    assert security_of(settings_with(LOGIN | {"security.protocol": "sasl_plaintext"})).protocol == "SASL_PLAINTEXT"


def test_settings_file_may_nest_keys_and_refer_to_secrets(tmp_path, monkeypatch, files):
    (tmp_path / "word").write_text(SECRET + "\n")
    (tmp_path / "seaway.yaml").write_text(
        f"""
kafka: brokers.invalid:9093
kafka_security:
  sasl:
    mechanisms: scram-sha-512
    username: ${{env:WHO}}
    password: ${{file:{tmp_path}/word}}
  ssl_ca_pem: ${{file:{files}/ca.pem}}
  ssl.certificate.location: {files}/locked.pem
  ssl.key.location: {files}/locked.key
  ssl.key.password: {SECRET}
"""
    )
    monkeypatch.setenv("SEAWAY_CONFIG", str(tmp_path / "seaway.yaml"))
    monkeypatch.setenv("WHO", "porter")
    settings = Settings.load()
    security = security_of(settings)
    assert security.login == Login("SCRAM-SHA-512", "porter", SECRET)
    assert security.tls.authorities == (files / "ca.pem").read_text()
    assert security.tls.key.startswith("-----BEGIN PRIVATE KEY-----")
    assert client_config(settings)["sasl.password"] == SECRET
    assert SECRET not in repr(settings) + repr(security) and "PRIVATE" not in repr(security)


def test_one_file_may_hold_the_certificate_and_its_key(tmp_path, files):
    both = tmp_path / "both.pem"
    both.write_text("Bag Attributes\n" + (files / "open.key").read_text() + (files / "open.pem").read_text())
    tls = security_of(settings_with({"ssl.certificate.location": str(both), "ssl.key.location": str(both)})).tls
    assert (tls.certificate, tls.key) == ((files / "open.pem").read_text(), (files / "open.key").read_text())


@pytest.mark.parametrize(
    ("security", "words"),
    [
        (LOGIN | {"sasl.pasword": SECRET}, "Did you mean sasl.password"),
        ({f"sasl.password={SECRET}": ""}, "space after the colon"),
        ({"sasl.jaas.config": SECRET}, "Give sasl.username and sasl.password"),
        ({"ssl.truststore.location": "/trust.jks"}, "Give ssl.ca.location"),
        ({"security.protocol": SECRET}, "Choose one of: PLAINTEXT, SSL, SASL_PLAINTEXT, SASL_SSL"),
        (LOGIN | {"security.protocol": "SSL"}, "SSL does not use sasl.mechanism.*to SASL_SSL"),
        ({"security.protocol": "PLAINTEXT", "ssl.ca.location": "@/ca.pem"}, "does not use ssl.ca.location.*to SSL"),
        ({"security.protocol": "SASL_SSL"}, "sasl.mechanism is missing"),
        (LOGIN | {"sasl.mechanism": "GSSAPI"}, "sasl.mechanism is not supported"),
        (LOGIN | {"sasl.username": ""}, "sasl.username is missing"),
        (LOGIN | {"sasl.password": SECRET + "\0"}, "cannot carry"),
        (LOGIN | {"sasl.password": "${env:SEAWAY_NOT_SET}"}, "sasl.password: The variable SEAWAY_NOT_SET is not set"),
        (LOGIN | {"sasl.password": "${file:@/absent}"}, "sasl.password: The file .* cannot be read"),
        ({"ssl.ca.location": "@/absent"}, "ssl.ca.location cannot be read: No such file"),
        ({"ssl.ca.location": "@/open.key"}, "ssl.ca holds no PEM certificate"),
        ({"ssl.ca.location": "@/ca.pem", "ssl.ca.pem": "text"}, "both"),
        ({"ssl.key.location": "${file:@/open.key}"}, "holds a file's contents"),
        ({"ssl.certificate.location": "@/open.pem"}, "needs its key"),
        ({"ssl.certificate.location": "@/open.pem", "ssl.key.location": "@/open.pem"}, "no PEM private key"),
        ({"ssl.certificate.location": "@/ca.pem", "ssl.key.location": "@/open.key"}, "is not the key of"),
        ({"ssl.certificate.location": "@/locked.pem", "ssl.key.location": "@/locked.key"}, "does not open the key"),
        ({"ssl.endpoint.identification.algorithm": "false"}, "https, none"),
    ],
)
def test_mistake_is_named_without_its_value(files, security, words):
    with pytest.raises(BadInput, match=words) as refusal:
        security_of(settings_with({key: text.replace("@", str(files)) for key, text in security.items()}))
    assert SECRET not in str(refusal.value) and "BEGIN" not in str(refusal.value)


@pytest.mark.parametrize(("values", "words"), [({"kafka_security": LOGIN}, "no TLS"), ({"replicas": 3}, "one broker")])
def test_local_broker_refuses_what_it_cannot_give(tmp_path, values, words):
    with pytest.raises(BadInput, match=words):
        LocalCluster(Settings(home=tmp_path, **values)).start(detached=False)
