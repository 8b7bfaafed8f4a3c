import random
from urllib.parse import quote

import pytest

from seaway.errors import BadInput
from seaway.urls import Url, parse_url
from tests.unit.samples import awkward_text


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("postgresql://db", Url("postgresql", "db", None, "")),
        (" jdbc:postgresql://db:5433/shop\r\n", Url("postgresql", "db", 5433, "shop")),
        ("POSTGRES://App@db/Shop?", Url("postgres", "db", None, "Shop", "App")),
        ("postgresql://app@[::1]:6432/shop", Url("postgresql", "::1", 6432, "shop", "app")),
        ("postgresql://%2Frun%2Fpg/my%20shop", Url("postgresql", "/run/pg", None, "my shop")),
        ("postgresql:///shop?host=/run/pg", Url("postgresql", "", None, "shop", parameters={"host": "/run/pg"})),
        ("postgresql://db/shop?user=me@corp", Url("postgresql", "db", None, "shop", parameters={"user": "me@corp"})),
        ("postgresql://me@corp:pw@db/shop", Url("postgresql", "db", None, "shop", "me@corp", "pw")),
        (
            "postgresql://${env:U}:${file:/run/pw}@${env:H}:1/shop",
            Url("postgresql", "${env:H}", 1, "shop", "${env:U}", "${file:/run/pw}"),
        ),
    ],
)
def test_a_url_is_read_into_its_parts(text, url):
    assert parse_url(text) == url


def test_encoded_parts_come_back_exactly():
    rng = random.Random(0)
    for _ in range(300):
        user, password, database, option = parts = [awkward_text(rng) + rng.choice("@:/?#%&=+") for _ in range(4)]
        text = "postgresql://{}:{}@db:5432/{}?options={}".format(*(quote(part, safe="") for part in parts))
        assert parse_url(text) == Url("postgresql", "db", 5432, database, user, password, {"options": option})


@pytest.mark.parametrize(
    "password", ["p@ss", "a/b", "a:b", "a?b", "a?b=c", "#1", "100%", "@@", "12/34", "a b+c", "[é]"]
)
@pytest.mark.parametrize("query", ["", "?application_name=me@home"])
def test_a_password_need_not_be_encoded(password, query):
    url = parse_url(f"postgresql://app:{password}@db:5432/shop{query}")
    assert (url.user, url.password, url.host, url.port, url.database) == ("app", password, "db", 5432, "shop")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "app:hunter2@db/shop",
        "postgresql:/app:hunter2@db/shop",
        "postgresql://app:hunter2@db:port/shop",
        "postgresql://app:hunter2@db:65536/shop",
        "postgresql://app:hunter2@[::1/shop",
        "postgresql://app:hunter2/shop",
    ],
)
def test_a_malformed_url_is_refused_without_being_repeated(text):
    with pytest.raises(BadInput, match="malformed") as raised:
        parse_url(text)
    assert "hunter2" not in str(raised.value)


def test_a_printed_url_shows_no_password():
    assert "hunter2" not in repr(parse_url("postgresql://app:hunter2@db/shop?password=hunter2"))
