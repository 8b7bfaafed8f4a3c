"""Runs the manual's examples as they are written, but for the addresses of their servers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from seaway.model.public import JobState
from seaway.runtime.cluster import LocalCluster
from tests.support.checkout import CHECKOUT
from tests.support.database import Database
from tests.support.manual import examples
from tests.support.tables import BINS, MANUALS

pytestmark = pytest.mark.slow


def run(program, text, settings, addresses, folder=CHECKOUT):
    for written, real in addresses.items():
        text = text.replace(written, real)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = {"env": os.environ | settings.environment() | path, "cwd": folder, "capture_output": True, "text": True}
    done = subprocess.run([*program, text], check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shell(text, settings, addresses):
    return run(["bash", "-euc"], text, settings, addresses)


def databases(source, target):
    return {"postgresql://app@db/shop": source.url, "postgresql://app@replica/shop": target.url}


def test_the_readme_leads_to_a_live_replica_and_back(own_home, source_server, target_server):
    source, target = Database(source_server), Database(target_server)
    source.run(BINS, MANUALS)
    start, end, _ = examples("sh", page="README.md")
    output = shell(start.text, own_home, databases(source, target))
    assert "Console: http://127.0.0.1:" in output and "The target equals the source in 3 rows." in output
    assert target.contents("bins", "manuals") == source.contents("bins", "manuals")
    shell(end.text, own_home, {})
    assert source.slots() == [] and not LocalCluster(own_home).is_running()


def test_the_examples_of_the_apis_the_seatunnel_command_and_the_producer(lab, gateway):
    lab.source.run(BINS)
    addresses = databases(lab.source, lab.target) | {"http://127.0.0.1:8080": gateway.url}
    addresses["broker:9092"] = lab.settings.bootstrap_servers()
    scripts = [
        *examples("sh", page="api.md"),
        examples("sh", page="migrating.md")[0],
        *examples("sh", page="topics.md"),
    ]
    output = "".join(shell(script.text, lab.settings, addresses) for script in scripts)
    assert lab.target.contents("bins") == lab.source.contents("bins")
    assert '"timed_out":false' in output and "Job Statistic Information" in output and "accepted " in output
    copies = [status.name for status in lab.client.jobs() if not status.streaming]
    assert [status.state for status in lab.client.wait_all(copies)] == [JobState.FINISHED] * 3


def test_the_examples_of_the_python_client(lab, tmp_path):
    lab.source.run(BINS, MANUALS)
    one, many = (example.text for example in examples("python", page="topics.md"))
    given = f"source, target, tables = {lab.source.url!r}, {lab.target.url!r}, ['bins', 'manuals']\n"
    output = run([sys.executable, "-c"], one + given + many, lab.settings, databases(lab.source, lab.target), tmp_path)
    assert output == "RUNNING []\nbins FINISHED\nmanuals FINISHED\n"
    assert lab.target.contents("bins", "manuals") == lab.source.contents("bins", "manuals")


@pytest.mark.parametrize("example", examples("hocon", "json", "sql", page="job-files.md"), ids=lambda e: e.language)
def test_the_examples_of_job_files(lab, tmp_path, example):
    (file := tmp_path / f"job.{example.language}").write_text(example.text)
    assert "rows copied from 1 table" in lab.cli("run", file, "--strict")
