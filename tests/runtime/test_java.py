import subprocess

import pytest

from seaway.errors import NeedsOperator
from seaway.runtime.java import java_home
from seaway.settings import Settings


@pytest.fixture(autouse=True)
def no_java(tmp_path, monkeypatch):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))


def fake_java(folder, version):
    home = folder / version
    program = home / "bin" / "java"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\necho '  java.home = {home}\n  java.specification.version = {version}' >&2\n")
    program.chmod(0o755)
    return home


def test_java_home_comes_before_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(fake_java(tmp_path, "21")))
    monkeypatch.setenv("PATH", f"{fake_java(tmp_path, '17')}/bin")
    assert java_home(Settings()) == tmp_path / "21"


def test_unsupported_versions_are_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(fake_java(tmp_path, "1.8")))
    monkeypatch.setenv("PATH", f"{fake_java(tmp_path, '25')}/bin:{fake_java(tmp_path, '17')}/bin")
    assert java_home(Settings()) == tmp_path / "17"


def test_mirror_without_a_jdk_names_the_setting(tmp_path, mirror):
    with pytest.raises(NeedsOperator, match=r"openjdk 17.*SEAWAY_CONDA_MIRROR"):
        java_home(Settings(downloads=tmp_path, conda_mirror=mirror.url))
    assert mirror.requests


@pytest.mark.slow
def test_jdk_is_fetched_once_when_none_is_found(tmp_path, mirror):
    home = java_home(Settings(downloads=tmp_path, conda_mirror=Settings.load().conda_mirror))
    assert b" 17." in subprocess.check_output([home / "bin" / "java", "--version"])
    assert java_home(Settings(downloads=tmp_path, conda_mirror=mirror.url)) == home
    assert not mirror.requests
