"""A driver's URL: its passwords, and the file that it names."""

import random
from pathlib import Path

import pytest

from seaway.connectors.jdbc.choice import JdbcSinkChoice, JdbcSourceChoice
from seaway.connectors.jdbc.urls import locate
from seaway.connectors.protocols import NeedsEngine
from seaway.connectors.registry import open_source
from seaway.errors import BadInput
from seaway.jobs.definition import read_job
from seaway.jobs.sealing import seal_job, without_secrets
from seaway.secrets import resolve_within, seal

WITH_PASSWORD = [
    "jdbc:h2:/data/shop;USER=app;PASSWORD=SECRET;MODE=MySQL",
    "jdbc:h2:/data/shop;password=a\\;SECRET;MODE=MySQL",
    "jdbc:sqlite:/data/shop.db?password=SECRET&MODE=ro",
    "jdbc:sqlserver://db:1433;user=app@corp;password={a;}}SECRET};MODE=x",
    "jdbc:sqlserver://db;accessToken=SECRET;trustStorePassword=SECRET;MODE=x",
    "jdbc:mysql://app:SECRET@db:3306/shop?MODE=x",
    "jdbc:mysql://db/shop?user=app&password=SECRET&MODE=x",
    "jdbc:mysql://MODE,address=(host=db)(password=SECRET)/shop",
    "jdbc:oracle:thin:app/SECRET@//db:1521/MODE",
    'jdbc:oracle:thin:app/"a@SECRET"@MODE',
    "jdbc:db2://db:50000/shop:password=SECRET;MODE=x;",
    "jdbc:teradata://db/MODE=x,PASSWORD=SECRET",
]


def job(url):
    return {"source": [{"plugin_name": "Jdbc", "url": url}], "sink": [{"plugin_name": "Console"}]}


@pytest.mark.parametrize("template", WITH_PASSWORD)
def test_only_the_password_of_a_url_is_sealed_and_the_driver_gets_it_as_written(settings, template):
    rng = random.Random(template)
    for _ in range(50):
        odd = "".join(rng.choices("%40+é!$*-_.~ ", k=rng.randrange(6)))
        url = template.replace("SECRET", f"hunter{odd}swordfish")
        sealed = seal_job({"url": url}, settings)["url"]
        assert "hunter" not in sealed and "swordfish" not in sealed and "MODE" in sealed
        assert resolve_within(sealed, settings) == url
        assert seal_job(sealed, settings) == sealed
        assert without_secrets(sealed) == without_secrets(template)


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:sqlite:secrets/passwords.db",
        "jdbc:h2:./data;MODE=PostgreSQL",
        "jdbc:oracle:thin:@//db:1521/shop",
        "jdbc:sqlserver://db:1433;user=app@corp",
        "jdbc:h2:/data;PASSWORD=${file:/run/pw};MODE=MySQL",
    ],
)
def test_a_url_without_a_password_stays_readable_and_tells_jobs_apart(settings, url):
    assert seal_job(job(url), settings) == job(url)
    assert read_job(job(url)).fingerprint != read_job(job(url + "2")).fingerprint


def test_a_column_may_be_named_like_a_secret(settings):
    block = {
        "schema": {"fields": {"password": "string"}},
        "field_mapper": {"token": "secret"},
        "query": "SELECT 1 FROM t WHERE link = 'a?password=x'",
    }
    assert seal_job(block, settings) == block


@pytest.mark.parametrize(
    ("url", "absolute", "file"),
    [
        ("jdbc:sqlite:a b.db", "jdbc:sqlite:/job/a b.db", "/job/a b.db"),
        ("jdbc:sqlite:file:../a%20b.db?mode=ro", "jdbc:sqlite:file:/a%20b.db?mode=ro", "/a b.db"),
        ("jdbc:sqlite:file:///data/a.db", None, "/data/a.db"),
        ("jdbc:sqlite::memory:", None, None),
        ("jdbc:h2:./a;MODE=MySQL", "jdbc:h2:/job/a;MODE=MySQL", "/job/a.mv.db"),
        ("jdbc:h2:file:/data/a", None, "/data/a.mv.db"),
        ("jdbc:h2:mem:a;INIT=RUNSCRIPT FROM 'a.sql'", "jdbc:h2:mem:a;INIT=RUNSCRIPT FROM '/job/a.sql'", None),
        ("jdbc:h2:tcp://db/./a", None, None),
    ],
)
def test_a_relative_path_starts_at_the_jobs_folder(url, absolute, file):
    location = locate(url, "/job")
    assert (location.url, location.file) == (absolute or url, file and Path(file))


def test_a_relative_path_needs_a_folder():
    with pytest.raises(BadInput, match="absolute"):
        locate("jdbc:sqlite:a.db", "")


def test_only_postgresql_takes_the_native_route_even_behind_a_seal(settings):
    urls = ["jdbc:postgresql://db/shop", "postgres://db/shop", "jdbc:h2:/shop", seal("jdbc:sqlite:/shop", settings)]
    for choice in (JdbcSourceChoice, JdbcSinkChoice):
        routes = [choice.choose({"url": url}, settings).__module__.split(".")[2] for url in urls]
        assert routes == ["postgres", "postgres", "jdbc", "jdbc"]


def test_without_a_jvm_a_missing_driver_is_still_found(settings):
    def tables(**options):
        block = job("jdbc:h2:mem:shop")
        block["source"][0] |= options
        return open_source(read_job(block).graph.sources[0], settings).tables()

    with pytest.raises(NeedsEngine):
        tables()
    with pytest.raises(BadInput, match=r"Did you mean org\.h2\.Driver.*lib"):
        tables(driver="org.h2.driver")
    with pytest.raises(BadInput, match=r"absent\.jar cannot be read"):
        tables(jars=str(settings.home / "absent.jar"))
