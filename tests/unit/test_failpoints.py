import importlib
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from seaway.errors import Transient
from seaway.failpoints import VARIABLE, Mode, Point, failpoint
from tests.support.checkout import CHECKOUT
from tests.support.failpoints import FAULTS, child, exit_code

POINT = Point.CACHE_TRIM


def write(_epoch, file, *about):
    with failpoint(POINT, *about):
        file.write_text(file.read_text() + "x" if file.exists() else "x")


def test_every_point_is_used_in_the_source():
    files = [file for folder in ("shared", "services") for file in (CHECKOUT / folder).rglob("*.py")]
    used = {name for file in files for name in re.findall(r"(?:failpoint|commit)\(\s*Point\.(\w+)", file.read_text())}
    assert used == {point.name for point in Point}


def test_every_point_has_a_test_in_every_mode():
    """The fixture `failpoints` fails a test whose points did not fire."""
    covered = set()
    for file in (CHECKOUT / "tests").glob("*/test_failpoints_*.py"):
        module = importlib.import_module(f"tests.{file.parent.name}.{file.stem}")
        for test in (value for name, value in vars(module).items() if name.startswith("test_")):
            given = {m.args[0]: m.args[1] for m in getattr(test, "pytestmark", ()) if m.name == "parametrize"}
            for group in given.get("points", ()):
                assert "failpoints" in test.__code__.co_varnames
                (points,) = getattr(group, "values", [group])
                covered |= {(point, mode) for point in points for mode in given["mode"]}
    assert {(point, mode) for point in Point for mode in FAULTS} - covered == set()


def test_without_the_variable_nothing_fires(failpoints, monkeypatch, tmp_path):
    failpoints.arm(POINT, Mode.LOST)
    monkeypatch.delenv(VARIABLE)
    write(1, tmp_path / "data")
    assert failpoints.fired(POINT) is None


@pytest.mark.parametrize("fault", [Mode.BEFORE, Mode.AFTER])
def test_a_death_comes_on_its_side_of_the_write_and_leaves_proof(failpoints, tmp_path, fault):
    failpoints.arm(POINT, fault)
    with child(write, 1, tmp_path / "data") as process:
        assert exit_code(process) == -signal.SIGKILL
    assert (tmp_path / "data").exists() == (fault is Mode.AFTER)
    assert failpoints.fired(POINT) == {"mode": fault, "pid": process.pid}


def test_an_answer_is_lost_once_and_only_of_the_chosen_write_that_succeeds(failpoints, tmp_path):
    failpoints.arm(POINT, Mode.LOST, "orders", "data")
    write(1, tmp_path / "data", "orders", "barrier")
    with pytest.raises(FileNotFoundError):
        write(1, tmp_path / "no folder" / "data", "orders", "data")
    assert failpoints.fired(POINT) is None
    with pytest.raises(Transient):
        write(1, tmp_path / "data", ["orders"], "data")
    write(1, tmp_path / "data", "orders", "data")
    assert (tmp_path / "data").read_text() == "xxx"
    assert failpoints.fired(POINT) == {"mode": Mode.LOST, "pid": os.getpid()}


def test_a_held_write_waits_until_it_is_released_and_holds_up_no_other(failpoints, tmp_path):
    failpoints.arm(POINT, Mode.HOLD)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(write, 1, tmp_path / "held")
        failpoints.await_fired(POINT)
        write(1, tmp_path / "other")
        was_early = (tmp_path / "held").exists()
        assert failpoints.release(POINT) == "written"
    assert not was_early and (tmp_path / "held").exists()


def test_an_unknown_mode_is_named_and_harms_no_write(failpoints, tmp_path, caplog):
    failpoints.arm(POINT, "explode")
    write(1, tmp_path / "data")
    assert "has no mode 'explode'. Write one of: before, after, lost, hold." in caplog.text
    assert (tmp_path / "data").exists() and failpoints.fired(POINT) is None
