"""Where drivers come from, and what becomes of passwords."""

import gc
import shutil
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyspark
import pytest

from seaway.connectors.jdbc.engine import installed
from seaway.errors import BadInput, SeawayError
from seaway.jobs.sealing import seal_job
from seaway.plugins.cache import plugin_cache
from seaway.runtime.jars import driver_jars
from seaway_worker import jdbc
from tests.connectors.jdbc.databases import H2, fake, read, sync
from tests.support.plugins import write_h2
from tests.support.waiting import wait_for

DERBY = "org.apache.derby.jdbc.EmbeddedDriver"
DERBY_JARS = sorted(Path(pyspark.__file__).with_name("jars").glob("derby*.jar"))


def test_any_driver_works_once_its_jars_are_in_lib(engine, settings, tmp_path):
    derby = {"plugin_name": "Jdbc", "url": f"jdbc:derby:{tmp_path}/derby;create=true", "driver": DERBY}
    fields = {"id": "int", "name": "string", "price": "decimal(9,2)", "born": "date", "seen": "timestamp"}
    rows = [[n, f"n{n}", "1.25", "2024-01-31", "2024-01-31 10:15:00.123456"] for n in (1, 2, 3)] + [[4, *[None] * 4]]
    with pytest.raises(BadInput, match=rf"No jar holds .*{settings.home}/lib"):
        sync(settings, fake(fields, rows), derby)
    (settings.home / "lib").mkdir(parents=True)
    for jar in DERBY_JARS:
        shutil.copy(jar, settings.home / "lib")
    H2(None, settings, derby["url"], driver=DERBY).run(
        "CREATE TABLE t(id INT PRIMARY KEY, name VARCHAR(9), price DECIMAL(9, 2), born DATE, seen TIMESTAMP)"
    )
    for _ in range(2):
        sync(settings, fake(fields, rows), derby | {"primary_keys": "id"})
    same = Decimal("1.25"), date(2024, 1, 31), datetime(2024, 1, 31, 10, 15, 0, 123456)
    found = read(settings, derby | {"table_path": "app.t", "split.size": 2})
    assert found == [*((n, f"n{n}", *same) for n in (1, 2, 3)), (4, *[None] * 4)]


def test_each_job_gets_the_very_jar_that_it_names(engine, settings, tmp_path):
    for name in ("one", "two"):
        shutil.copy(driver_jars(settings, "h2")[0], tmp_path / f"{name} h2.jar")
        with zipfile.ZipFile(tmp_path / f"{name} h2.jar", "a") as jar:
            jar.writestr("edition.txt", name)
    source = {
        "plugin_name": "Jdbc",
        "url": "jdbc:h2:mem:",
        "query": "SELECT FILE_READ('classpath:edition.txt', NULL) e",
    }
    for name in ("one", "two"):
        assert read(settings, source | {"jars": (tmp_path / f"{name} h2.jar").as_uri()}) == [(name,)]
    with pytest.raises(BadInput, match=r"Both .* hold org\.h2\.Driver"):
        read(settings, source | {"jars": f"{tmp_path}/one h2.jar;{tmp_path}/two h2.jar"})


@pytest.fixture
def no_cache_mode(engine, settings, monkeypatch):
    monkeypatch.setattr(installed(), "_settings", settings.model_copy(update={"classloader_cache_mode": False}))


@pytest.mark.usefixtures("no_cache_mode")
def test_released_jars_leave_the_jvm_and_a_changed_one_is_loaded_anew(engine, settings, tmp_path):
    jar, gauges = tmp_path / "h2.jar", jdbc.jvm_gauges(engine)
    source = {"plugin_name": "Jdbc", "url": "jdbc:h2:mem:", "query": "SELECT H2VERSION() v", "jars": str(jar)}

    def classes():
        gc.collect()
        engine.sparkContext._jvm.System.gc()
        return gauges()["jvm_loaded_classes"]

    def run(build):
        version, before = write_h2(jar, settings, build), len(plugin_cache)
        with plugin_cache.holding():
            assert read(settings, source) == [(version,)]
            while_held = classes()
        assert len(plugin_cache) <= before
        return while_held

    first = run(900)
    for build in range(901, 905):
        run(build)
    wait_for(lambda: classes() < first - 200, 20)  # One load of H2 is about 500 classes.


@pytest.mark.usefixtures("no_cache_mode")
def test_a_database_that_outlives_the_release_of_its_driver_stays_within_reach(engine, settings, tmp_path):
    write_h2(tmp_path / "h2.jar", settings, 910)
    lasting = H2(None, settings, f"jdbc:h2:{tmp_path}/h2;DB_CLOSE_DELAY=-1", jars=str(tmp_path / "h2.jar"))
    derby = H2(None, settings, f"jdbc:derby:{tmp_path}/d;create=true", driver=DERBY, jars=list(map(str, DERBY_JARS)))
    for database in (lasting, derby):
        database.run("CREATE TABLE t(n INT)")
        for number in range(3):
            gc.collect()
            engine.sparkContext._jvm.System.gc()
            database.run(f"INSERT INTO t VALUES ({number})")
        assert database.texts("SELECT n FROM t ORDER BY n") == [("0",), ("1",), ("2",)]


def test_relative_paths_start_at_the_jobs_folder(settings, sqlite, tmp_path):
    sqlite.run("CREATE TABLE t(n INT); INSERT INTO t VALUES (1)")
    shutil.copy(driver_jars(settings, "h2")[0], tmp_path / "h2.jar")
    source, sink = sqlite.block(url="jdbc:sqlite:lite.db"), sqlite.block(url="jdbc:h2:./new/h2")
    sync(settings, source, sink, **{"job.folder": str(tmp_path), "jars": "h2.jar"})
    assert H2(tmp_path / "new/h2", settings).texts("SELECT n FROM t") == [("1",)]


def test_a_sealed_password_logs_in_and_no_error_repeats_one(engine, settings, tmp_path):
    url = f"jdbc:h2:{tmp_path}/h2;USER=app;PASSWORD=hun%40ter2;MODE=MySQL"
    H2(None, settings, url).run("CREATE TABLE t(n INT); INSERT INTO t VALUES (1)")
    source = {"plugin_name": "Jdbc", "url": url, "table_path": "t"}
    assert read(settings, seal_job(source, settings)) == [(1,)]
    for wrong, message in ((url.replace("ter2", "ter3"), "Wrong user name"), (f"{url};ODD", "URL format error")):
        with pytest.raises(SeawayError, match=message) as raised:
            read(settings, seal_job(source | {"url": wrong}, settings))
        assert "hun" not in str(raised.value)
