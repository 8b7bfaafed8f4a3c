from pathlib import Path

import pytest

from seaway.errors import BadInput
from seaway.settings import Settings

TEXT = """\
# Café cluster
kafka: one:9092,two:9092
cache_grace_s: 90
home: /data/séaway
spark:
  spark.sql.shuffle.partitions: 8
  spark.ui.enabled: false
  spark.driver.extraJavaOptions: -Da=b
"""
SPARK = {"spark.sql.shuffle.partitions": "8", "spark.ui.enabled": "false", "spark.driver.extraJavaOptions": "-Da=b"}
SAVED = {
    "plain": TEXT.encode(),
    "byte order mark": TEXT.encode("utf-8-sig"),
    "byte order mark before a name": TEXT.partition("\n")[2].encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "utf-16 le": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16 be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "no last line end": TEXT.rstrip().encode(),
    "blank lines and trailing spaces": TEXT.replace("\n", "  \n\n").encode(),
    "letter case": TEXT.replace("kafka", "Kafka").replace("cache_grace_s", "CACHE_GRACE_S").encode(),
    "dashes": TEXT.replace("cache_grace_s", "cache-grace-s").encode(),
    "quoted number": TEXT.replace(" 90\n", ' "90"\n').encode(),
    "document markers": f"---\n{TEXT}...\n".encode(),
}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(saved):
    Path("seaway.yaml").write_bytes(saved)
    return Settings.load()


@pytest.mark.parametrize("form", SAVED)
def test_a_file_means_the_same_however_it_was_saved(form):
    assert load(SAVED[form]) == Settings(kafka="one:9092,two:9092", cache_grace_s=90, home="/data/séaway", spark=SPARK)


@pytest.mark.parametrize("saved", [b"", b"\xef\xbb\xbf\r\n", b"# Nothing yet\n", b"kafka:\n"])
def test_a_file_that_says_nothing_gives_the_defaults(saved):
    assert load(saved) == Settings()


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [
        (TEXT.encode("cp1252"), "UTF-8"),
        (TEXT.encode("utf-16-le"), "UTF-8"),
        (b"spark:\n\tspark.a: 1\n", "at line 2"),
        (b"kafka=one:9092\n", "name: value"),
        (b"- kafka: one:9092\n", "name: value"),
        (b"kafak: one:9092\n", "'kafak'"),
        (b"replicas: three\n", "'replicas'"),
        (b"replicas: 0\n", "'replicas'"),
        (b"cache_grace_s: 1,5\n", "'cache_grace_s'"),
        (b"cluster: my cluster\n", "'cluster'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(saved, complaint):
    with pytest.raises(BadInput) as raised:
        load(saved)
    assert complaint in str(raised.value) and "seaway.yaml" in str(raised.value)


def test_a_variable_overrides_the_file_unless_it_is_empty(monkeypatch):
    monkeypatch.setenv("SEAWAY_CACHE_GRACE_S", "5")
    monkeypatch.setenv("SEAWAY_KAFKA", "")
    loaded = load(TEXT.encode())
    assert (loaded.cache_grace_s, loaded.kafka) == (5, "one:9092,two:9092")


def test_a_named_file_replaces_the_default_one_and_must_exist(monkeypatch):
    monkeypatch.setenv("SEAWAY_CONFIG", "other.yaml")
    with pytest.raises(BadInput, match=r"other\.yaml"):
        load(TEXT.encode())
    Path("other.yaml").write_text("replicas: 3")
    assert Settings.load() == Settings(replicas=3)


def test_a_child_process_loads_the_same_settings_in_another_folder(tmp_path, monkeypatch):
    parent = Settings(home="relative", instance="007", cache_grace_s=0.5, spark=SPARK | {"a": 'é: "x" #1', "b": "on"})
    for name, value in parent.environment().items():
        monkeypatch.setenv(name, value)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert Settings.load() == parent
    assert parent.home == tmp_path / "relative"
