import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from seaway.errors import NeedsOperator, Transient
from seaway.runtime import downloads, jars
from seaway.settings import Settings

JAR = bytes(range(256)) * 1000
PATH = "/maven/org/example/tool/1.0/tool-1.0.jar"


@pytest.fixture
def settings(mirror, tmp_path, monkeypatch):
    lock = tmp_path / "jars.lock"
    lock.write_text(f"kafka org.example:tool:1.0 {len(JAR)} {hashlib.sha256(JAR).hexdigest()}\n")
    monkeypatch.setattr(jars, "LOCK_FILE", lock)
    monkeypatch.setattr(downloads, "_PAUSES_S", (0, 0))
    mirror.files[PATH] = JAR
    return Settings(downloads=tmp_path / "downloads", maven_mirror=f"{mirror.url}/maven/")


def test_jar_comes_from_the_mirror_once_even_when_callers_race(settings, mirror):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(jars.kafka_jars, [settings] * 8))
    assert all(path.read_bytes() == JAR for (path,) in results)
    assert mirror.requests == [PATH]


@pytest.mark.parametrize("served", [JAR[::-1], JAR + b"more", b"<html>Sign in</html>"], ids=["other", "long", "short"])
def test_jar_with_another_checksum_is_refused_and_not_kept(settings, mirror, served):
    mirror.files[PATH] = served
    with pytest.raises(NeedsOperator, match=r"tool-1\.0\.jar does not match .*SEAWAY_MAVEN_MIRROR"):
        jars.kafka_jars(settings)
    assert not list(settings.downloads.rglob("tool*"))


def test_passing_faults_are_retried(settings, mirror):
    mirror.faults = [503, "cut"]
    assert jars.kafka_jars(settings)[0].read_bytes() == JAR


def test_lasting_fault_names_the_setting(settings, mirror):
    mirror.faults = [503] * 3
    with pytest.raises(Transient, match=r"HTTP 503.*SEAWAY_MAVEN_MIRROR"):
        jars.kafka_jars(settings)


def test_truncated_jar_is_fetched_again(settings):
    (path,) = jars.kafka_jars(settings)
    path.write_bytes(JAR[:10])
    assert jars.kafka_jars(settings)[0].read_bytes() == JAR


def test_password_of_a_mirror_is_sent_but_never_shown(settings, mirror):
    url = mirror.url.replace("//", "//ann:secret@")
    with pytest.raises(NeedsOperator, match="HTTP 404") as caught:
        jars.kafka_jars(settings.model_copy(update={"maven_mirror": url}))
    assert mirror.authorization == "Basic YW5uOnNlY3JldA=="
    assert "secret" not in str(caught.value)


def test_mirror_that_is_no_url_is_refused(settings):
    with pytest.raises(NeedsOperator, match="not a URL"):
        jars.kafka_jars(settings.model_copy(update={"maven_mirror": "nonsense"}))


def test_unusable_downloads_folder_names_the_setting(settings):
    settings.downloads.touch()
    with pytest.raises(NeedsOperator, match="SEAWAY_DOWNLOADS"):
        jars.kafka_jars(settings)
