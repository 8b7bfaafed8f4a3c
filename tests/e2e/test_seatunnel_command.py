"""The `seatunnel` command."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from seaway.model.public import JobState
from seaway.runtime.cluster import LocalCluster
from tests.support.lab import TIMEOUT_S
from tests.support.tables import BINS

slow = pytest.mark.slow
JOB = """env { job.mode = "${mode:BATCH}" }
source { FakeSource { row.num = ${rows}, schema { fields { id = int } } } }
sink { Assert { rules { row_rules = [{ rule_type = MAX_ROW, rule_value = 5 }] } } }"""


def start(settings, *arguments):
    program, pipes = Path(sys.executable).with_name("seatunnel"), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [program, *map(str, arguments)], env=os.environ | settings.environment(), text=True, **pipes
    )


def seatunnel(settings, *arguments, code=0):
    with start(settings, *arguments) as process:
        output, errors = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == code and "Traceback" not in errors, output + errors
    return errors + output if code else output


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job.conf").write_text(JOB)
    return tmp_path / "job.conf"


def test_a_job_runs_and_ends_with_its_statistics(lab, job):
    output = seatunnel(
        lab.settings, "--config", job, "-i", "rows=4", "-n", "four", "--set-job-id", 42, "-cn", "seatunnel"
    )
    assert re.findall(r"Total (\w+) Count +: +(\d+)", output) == [("Read", "4"), ("Write", "4"), ("Failed", "0")]
    assert json.loads(seatunnel(lab.settings, "-j", 42)).items() >= {"jobName": "four", "jobStatus": "FINISHED"}.items()


@slow
def test_a_failure_or_bad_input_exits_with_an_error(lab, job):
    assert "MAX_ROW" in seatunnel(lab.settings, "-c", job, "-i", "rows=6", code=1)
    assert "'rows' is not set" in seatunnel(lab.settings, "-c", job, "--check", code=2)
    assert "OK" in seatunnel(lab.settings, "-c", job, "--check", "-i", "rows=1")
    assert "no job file" in seatunnel(lab.settings, "-r", 1, code=2)
    assert "no job with the id 1" in seatunnel(lab.settings, "-s", 1, code=2)
    assert "named 'seaway'" in seatunnel(lab.settings, "-l", "-cn", "other", code=2)
    assert json.loads(seatunnel(lab.settings, "-j", 1))["jobStatus"] == "UNKNOWABLE"


@slow
def test_a_stream_is_saved_restored_listed_and_cancelled(lab, tmp_path):
    lab.source.run(BINS)
    (file := tmp_path / "job.json").write_text(json.dumps(lab.job()))
    job_id = re.search(r"job id (\d+)", seatunnel(lab.settings, "-c", file, "--async", "-n", lab.name))[1]
    lab.assert_replicated()
    seatunnel(lab.settings, "-s", job_id)
    assert re.search(f"{job_id} +{lab.name} +SAVEPOINT_DONE", seatunnel(lab.settings, "-l"))
    lab.source.run("DELETE FROM bins WHERE id = 1")
    seatunnel(lab.settings, "-c", file, "-r", job_id, "--async")
    lab.assert_replicated()
    assert json.loads(seatunnel(lab.settings, "--metrics", job_id))["SinkWriteCount"] == "3"
    assert [one["jobId"] for one in json.loads(seatunnel(lab.settings, "--get_running_job_metrics"))] == [job_id]
    assert "CANCELED" in seatunnel(lab.settings, "-can", job_id)
    assert lab.source.slots() == []


@slow
@pytest.mark.parametrize(("flags", "state"), [((), JobState.CANCELED), (("-cj", "false"), JobState.RUNNING)])
def test_stopping_the_client_cancels_its_job_unless_told_not_to(lab, job, flags, state):
    with start(lab.settings, "-c", job, "-i", "rows=1,mode=STREAMING", "-n", lab.name, *flags) as process:
        assert "Submitted" in process.stdout.readline()
        lab.client.wait(lab.name, TIMEOUT_S)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=TIMEOUT_S)
    assert lab.status().state is state


@slow
def test_local_mode_needs_no_cluster(own_home, job):
    assert "Job Statistic Information" in seatunnel(own_home, "-m", "local", "-c", job, "-i", "rows=2", "--async")
    assert not LocalCluster(own_home).is_running()


@slow
def test_secrets_are_encoded_and_decoded(own_home, tmp_path):
    (plain := tmp_path / "plain.conf").write_text(
        'env { shade.identifier = base64 }\nsink { Jdbc { password = "a b" } }'
    )
    (encoded := tmp_path / "encoded.json").write_text(seatunnel(own_home, "-c", plain, "--encrypt", "--decrypt"))
    assert json.loads(encoded.read_text())["sink"][0]["password"] == "YSBi"
    assert json.loads(seatunnel(own_home, "-c", encoded, "--decrypt"))["sink"][0]["password"] == "a b"
