"""Python plug-ins that a job names in `plugin_path`."""

import asyncio
import gc
import os
import shutil
import sys
import time
import weakref

import pytest

from seaway.connectors.registry import open_source, pinned
from seaway.errors import STILL_LOADING, BadInput, NeedsOperator
from seaway.jobs.definition import read_job
from seaway.plugins import patience, trial
from seaway.plugins.cache import plugin_cache
from seaway.settings import Settings
from seaway_worker.engine.bindings import bound
from tests.support.in_process import run_job
from tests.support.plugins import ENTRY_POINTS, acme_files, acme_rows, write_plugin
from tests.support.waiting import wait_for


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home", classloader_cache_mode=False, classloader_idle_s=0)


def job(path, **options):
    source = {"plugin_name": "Acme"} | options
    return {"env": {"plugin_path": str(path)}, "source": [source], "sink": [{"plugin_name": "Console"}]}


def connector(path, settings, **options):
    return pinned("source", read_job(job(path, **options)).graph.sources[0], settings)


def plan(path, settings, **options):
    return read_job(job(path, **options)).pipelines("id", "name", "", settings)[0]


def rows(source):
    return [row for batch in source.read(source.tables()[0], "") for row in batch.to_pylist()]


def loaded(connector):
    return [name for name in sys.modules if connector.fingerprint in name]


def test_editions_in_every_form_live_side_by_side_even_after_their_release(settings, tmp_path):
    project = {f"src/{name}": text for name, text in acme_files("c").items() if "dist-info" not in name}
    project["pyproject.toml"] = '[project.entry-points."seaway.sources"]\nAcme = "acme.source:AcmeSource"'
    paths = {
        "a": write_plugin(tmp_path / "a.whl", acme_files("a")),
        "b": write_plugin(tmp_path / "b", acme_files("b") | {"numpy/__init__.py": "1/0", "json.py": "1/0"}),
        "c": write_plugin(tmp_path / "c.zip", project),
    }
    connectors = {edition: connector(path, settings) for edition, path in paths.items()}
    sources = {edition: open_source(each, settings) for edition, each in connectors.items()}
    assert {edition: rows(source) for edition, source in sources.items()} == {e: acme_rows(e) for e in paths}
    assert not any(map(loaded, connectors.values()))
    assert not {"acme", "acme_helper"} & sys.modules.keys()


def test_equal_contents_are_loaded_once_and_freed_after_the_last_job(settings, tmp_path):
    files = acme_files("once", "assert importlib.metadata.version('acme') == 'once'")
    first, second = (connector(write_plugin(tmp_path / name, files), settings) for name in ("a.whl", "folder"))
    with plugin_cache.holding():
        plugin = weakref.ref(type(open_source(first, settings)))
        gc.collect()
        assert type(open_source(second, settings)) is plugin()
        assert loaded(first)
    gc.collect()
    assert (plugin(), loaded(first)) == (None, [])


@pytest.mark.parametrize("name", ["acme.whl", "folder"])
def test_a_changed_file_reaches_only_new_jobs(settings, tmp_path, name):
    was, now = f"old {name}", f"new {name}"
    old = connector(write_plugin(tmp_path / name, acme_files(was)), settings)
    elsewhere = settings.model_copy(update={"home": tmp_path / "elsewhere"})
    assert rows(open_source(old, elsewhere)) == acme_rows(was)
    new = connector(write_plugin(tmp_path / name, acme_files(now)), settings)
    assert [rows(open_source(each, settings)) for each in (old, new)] == [acme_rows(was), acme_rows(now)]
    shutil.rmtree(settings.home)
    with pytest.raises(NeedsOperator, match="has changed since the job was submitted"):
        open_source(old, settings)
    assert rows(open_source(new, settings)) == acme_rows(now)


def test_a_block_names_its_own_transform_by_a_relative_path(settings, tmp_path):
    code = """
from seaway.transforms.fields import Filter
class Last:
    options_model = Filter.options_model
    def __init__(self, options):
        self.bind = Filter(self.options_model.parse({"include_fields": "b"}, "Last")).bind
"""
    write_plugin(tmp_path / "last.zip", {"last.py": code, ENTRY_POINTS: "[seaway.transforms]\nFilter = last:Last"})
    fake = {"schema": {"fields": {"a": "int", "b": "int"}}, "rows": [{"kind": "INSERT", "fields": [1, 2]}]}
    definition = {
        "env": {"job.folder": str(tmp_path)},
        "source": [{"plugin_name": "FakeSource"} | fake],
        "transform": [{"plugin_name": "Filter", "include_fields": "a", "plugin_path": "last.zip"}],
        "sink": [{"plugin_name": "Console"}],
    }
    assert run_job(definition, settings).output[-1].endswith(" : 2")


def test_a_task_process_lets_go_of_plug_ins_whose_tasks_have_stopped_coming(settings, tmp_path):
    first = plan(write_plugin(tmp_path / "a.whl", acme_files("task")), settings)
    plugin = weakref.ref(type(bound(first, 1, settings).sources[0]))
    assert bound(first, 1, settings) is bound(first, 1, settings)
    assert loaded(first.sources[0])
    other = plan("", settings, plugin_name="FakeSource", schema={"fields": {"a": "int"}})
    bound(other.but(id="other"), 1, settings)
    gc.collect()
    assert (plugin(), loaded(first.sources[0])) == (None, [])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"acme.py": ""}, "is not a plug-in: it declares no entry point"),
        ({ENTRY_POINTS: "Acme"}, "entry_points.txt is malformed"),
        ({ENTRY_POINTS: "[seaway.sources]\nAcme = 1 + 1"}, "entry_points.txt is malformed"),
        ({"pyproject.toml": "project = 3"}, "pyproject.toml is malformed"),
        (acme_files("x") | {"../outside.py": ""}, "leads out of the archive"),
        ({ENTRY_POINTS: "[seaway.sources]\nAcne = a:B"}, "no source named 'Acme'.*Did you mean Acne"),
        ({ENTRY_POINTS: "[seaway.sources]\nAcme = absent:B"}, "No module named 'absent'"),
        ({ENTRY_POINTS: "[seaway.sources]\nAcme = a:B", "a.py": "B = 1"}, "not a class with an `options_model`"),
        (acme_files("x", "import acme.absent"), "No module named 'acme.absent', at line 9 of source.py"),
        (acme_files("x", "def"), r"SyntaxError: .*source.py, line 9"),
        (acme_files("x", "raise SystemExit(3)"), "cannot be loaded: SystemExit: 3, at line 9"),
        (acme_files("x", "", "raise SystemExit('secret')"), r"cannot be built: SystemExit, at line \d+ of source.py"),
    ],
)
def test_a_bad_package_is_refused(settings, tmp_path, files, words):
    with pytest.raises(BadInput, match=words):
        open_source(connector(write_plugin(tmp_path / "acme.whl", files), settings), settings)
    assert not (settings.home / "plugins" / "outside.py").exists()


def test_a_bad_path_is_refused(settings, tmp_path):
    (tmp_path / "text.whl").write_text("text")
    os.mkfifo(tmp_path / "pipe")
    one, two = (write_plugin(tmp_path / f"{name}.whl", acme_files(name)) for name in ("one", "two"))
    for path, words in {
        tmp_path / "absent": "cannot be read: No such file",
        tmp_path / "text.whl": "not a wheel, a zip or a folder",
        tmp_path / "pipe": "neither a file nor a folder",
        tmp_path: "has neither pyproject.toml",
        "one.whl": "must be an absolute path",
        f"{one};{two}": "Both .*one.whl and .*two.whl declare the source Acme",
    }.items():
        with pytest.raises(BadInput, match=words):
            connector(path, settings)


def test_a_crash_is_found_in_another_process_also_after_a_job_with_bad_options(settings, tmp_path):
    path = write_plugin(tmp_path / "a.whl", acme_files("x", "import os", "os.kill(os.getpid(), 9)"))
    with pytest.raises(BadInput, match="'refuses' is not valid"):
        plan(path, settings, refuses="perhaps")
    with pytest.raises(BadInput, match="ends its process, with signal 9"):
        plan(path, settings)


def test_a_hang_at_import_is_waited_for_once(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "TIMEOUT_S", 1)
    path = write_plugin(tmp_path / "a.whl", acme_files("x", "time.sleep(60)"))
    for longest_s in (5, 0.9):
        began = time.monotonic()
        with pytest.raises(BadInput, match="The source Acme hangs"):
            plan(path, settings)
        assert time.monotonic() - began < longest_s


def test_a_loop_waits_once_for_a_constructor_that_hangs_and_goes_on_when_it_ends(settings, tmp_path, monkeypatch):
    waiting = "while not pathlib.Path(options.gate).exists(): time.sleep(0.02)"
    path, gate = write_plugin(tmp_path / "a.whl", acme_files("x", "", waiting)), tmp_path / "gate"
    plan(path, settings)
    monkeypatch.setattr(patience, "FIRST_WAIT_S", 0.5)

    async def attempt():
        try:
            return plan(path, settings, gate=str(gate))
        except BadInput as error:
            return error

    began = time.monotonic()
    assert {asyncio.run(attempt()).fix for _ in range(20)} == {STILL_LOADING}
    assert time.monotonic() - began < 4
    monkeypatch.setattr(patience, "GIVE_UP_S", 0.5)
    assert "The plug-in Acme hangs" in asyncio.run(attempt()).cause
    gate.touch()
    wait_for(lambda: not isinstance(asyncio.run(attempt()), BadInput))
