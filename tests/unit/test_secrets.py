"""Sealing single secrets, and finding them in a job."""

import json
import random

import pytest

from seaway.connectors.registry import open_transform
from seaway.errors import BadInput
from seaway.jobs.sealing import seal_job, without_secrets
from seaway.model.plans import Connector
from seaway.secrets import is_reference, resolve, seal
from seaway.settings import Settings
from seaway.urls import parse_url
from tests.unit.samples import awkward_text, job, table


def test_a_sealed_text_opens_as_it_was_and_always_seals_the_same(settings):
    rng = random.Random(0)
    for _ in range(200):
        text = awkward_text(rng) + "hunter2" + awkward_text(rng)
        sealed = seal(text, settings)
        assert is_reference(sealed) and "hunter2" not in sealed
        assert seal(text, settings) == seal(sealed, settings) == sealed
        assert resolve(sealed, settings) == text


def test_another_key_or_a_damaged_seal_is_refused(settings, monkeypatch):
    sealed = seal("hunter2", settings)
    for damaged in (sealed[:-5] + "}", sealed[:12] + sealed[13:], "${sealed1:é}", "${sealed1:A}"):
        with pytest.raises(BadInput, match="SEAWAY_KEY"):
            resolve(damaged, settings)
    monkeypatch.setenv("SEAWAY_KEY", "another")
    with pytest.raises(BadInput, match="another key"):
        resolve(sealed, settings)


def test_each_local_home_makes_one_private_key(tmp_path):
    one, other = Settings(home=tmp_path / "one"), Settings(home=tmp_path / "other")
    assert seal("hunter2", one) == seal("hunter2", one) != seal("hunter2", other)
    assert [(file.name, file.stat().st_mode & 0o077) for file in one.home.iterdir()] == [("key", 0)]


def test_a_shared_cluster_never_invents_a_key(tmp_path):
    shared = Settings(home=tmp_path / "home", kafka="brokers.invalid:9092")
    assert seal("${env:PASSWORD}", shared) == "${env:PASSWORD}"
    with pytest.raises(BadInput, match="no key"):
        seal("hunter2", shared)
    assert not shared.home.exists()


@pytest.mark.parametrize("saved", [b" p\xc3\xa9 ", b" p\xc3\xa9 \n", b"\xef\xbb\xbf p\xc3\xa9 \r\n"])
def test_a_password_file_loses_its_line_end_but_not_its_spaces(settings, tmp_path, saved):
    (tmp_path / "password").write_bytes(saved)
    assert resolve(f"${{file:{tmp_path}/password}}", settings) == " pé "


def test_a_reference_that_cannot_be_followed_is_named(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "hunter2")
    assert resolve("${env:SHOP_PASSWORD}", settings) == "hunter2"
    monkeypatch.delenv("SHOP_PASSWORD")
    (tmp_path / "wide").write_text("hunter2", encoding="utf-16")
    for kind, name in [("env", "SHOP_PASSWORD"), ("file", tmp_path / "absent"), ("file", tmp_path / "wide")]:
        with pytest.raises(BadInput) as raised:
            resolve(f"${{{kind}:{name}}}", settings)
        assert str(name) in raised.value.cause


@pytest.mark.parametrize(
    "options",
    [
        {"password": "SECRET"},
        {"PassWord": "SECRET"},
        {"password": ["SECRET"]},
        {"properties": {"ssl.key.password": "SECRET"}},
        {"credentials": {"value": "SECRET"}},
        {"fs.s3a.access.key": "SECRET", "secret_key": "SECRET", "api-key": "SECRET", "token": "SECRET"},
        {"kafka.config": {"sasl.jaas.config": 'Plain required password="SECRET";'}},
        {"url": " jdbc:postgresql://app:SECRET@db/shop "},
        {"url": "postgresql://app:a@b/SECRET@db/shop"},
        {"url": "postgresql://app:SECRET@db:port/shop"},
        {"url": "postgresql://db/shop?user=app&password=SECRET&sslpassword=SECRET"},
        {"url": "jdbc:sqlserver://db;user=app;Password=SECRET"},
        {"urls": ["mysql://app:SECRET@db/shop"]},
    ],
    ids=json.dumps,
)
def test_a_secret_is_sealed_wherever_it_stands_and_is_no_part_of_a_jobs_identity(settings, options):
    one, other = (json.loads(json.dumps(options).replace("SECRET", secret)) for secret in ("hunter2", "swordfish"))
    sealed = seal_job(one, settings)
    assert "hunter2" not in json.dumps(sealed)
    assert seal_job(sealed, settings) == sealed
    assert without_secrets(sealed) == without_secrets(one) == without_secrets(other)


@pytest.mark.parametrize(("typed", "password"), [("p%40ss%25", "p@ss%"), ("p@ss/w:rd", "p@ss/w:rd"), ("é+1", "é+1")])
def test_a_sealed_url_logs_in_as_the_clear_one_would(settings, typed, password):
    url = parse_url(seal_job(f"postgresql://app:{typed}@db:5433/shop?sslpassword={typed}&sslmode=require", settings))
    assert resolve(url.password, settings) == resolve(url.parameters["sslpassword"], settings) == password
    assert (url.user, url.host, url.port, url.database) == ("app", "db", 5433, "shop")
    assert url.parameters["sslmode"] == "require"


def test_a_numeric_password_is_sealed_as_text(settings):
    assert resolve(seal_job({"password": 1234}, settings)["password"], settings) == "1234"


def test_sealing_leaves_references_and_everything_else_alone(settings):
    plain = job(password="${env:PW}", url="postgresql://app:${file:/run/pw}@db/shop", table_path="secrets", size=5)
    assert seal_job(plain, settings) == plain


def test_a_query_with_a_cipher_key_is_sealed_and_still_runs(settings):
    query = "select aes_encrypt(id, 'hunter2-hunter2-') as id from t"
    sealed = seal_job({"transform": [{"plugin_name": "Sql", "query": query}]}, settings)
    assert "hunter2" not in json.dumps(sealed)
    assert seal_job(sealed, settings) == sealed
    transform = open_transform(Connector(plugin="Sql", options=json.dumps(sealed["transform"][0])), settings)
    assert [step.reads for step in transform.bind(table("t"))] == [{"id"}]


def test_an_encoded_password_is_decoded_once_before_it_is_sealed(settings):
    job = {"env": {"shade.identifier": "base64"}, "source": [{"username": "YXBw", "password": "aHVudGVyMg=="}]}
    (source,) = seal_job(seal_job(job, settings), settings)["source"]
    assert (source["username"], resolve(source["password"], settings)) == ("app", "hunter2")
