import os
import shutil
import subprocess

import pytest

from seaway.runtime.class_data import sharing_options, start_making_archives, wait_for_archives
from seaway.runtime.jars import kafka_jars
from seaway.runtime.java import java_home
from seaway.runtime.layout import Layout
from seaway.settings import Settings

MAIN = "org.slf4j.LoggerFactory"  # The JVM loads it, and then finds that it has no `main`.


@pytest.fixture
def settings(tmp_path):
    settings = Settings(home=tmp_path / "a home", downloads=tmp_path / "the downloads")
    Layout(settings.home).run.mkdir(parents=True)
    return settings


@pytest.fixture
def jar(tmp_path):
    (original,) = (jar for jar in kafka_jars(Settings.load()) if jar.name.startswith("slf4j-api"))
    return tmp_path / shutil.copy(original, tmp_path)


def is_shared_in_a_run(settings, jar, witness=MAIN):
    home = java_home(Settings.load())
    options = sharing_options(settings, "probe", home, [jar], witness)
    run = subprocess.run([home / "bin" / "java", *options, "-verbose:class", "-cp", jar, MAIN], capture_output=True)
    start_making_archives(settings)
    wait_for_archives(settings)
    (origin,) = (line for line in run.stdout.decode().splitlines() if f"{MAIN} source:" in line)
    return "shared objects file" in origin


def test_second_run_maps_its_classes_and_a_changed_jar_gets_a_new_archive(settings, jar):
    assert [is_shared_in_a_run(settings, jar) for _ in range(2)] == [False, True]
    os.utime(jar, (1, 1))
    assert [is_shared_in_a_run(settings, jar) for _ in range(2)] == [False, True]


def test_run_that_ends_before_its_usual_work_leaves_no_archive(settings, jar):
    assert not is_shared_in_a_run(settings, jar, witness="never.Loaded")
    assert not settings.downloads.exists()


def test_downloads_that_cannot_be_written_cost_only_speed(settings, jar):
    settings.downloads.touch()
    assert [is_shared_in_a_run(settings, jar) for _ in range(2)] == [False, False]


def test_nothing_is_listed_without_a_local_cluster(tmp_path, jar):
    assert sharing_options(Settings(home=tmp_path, downloads=tmp_path), "probe", tmp_path, [jar], MAIN) == []
