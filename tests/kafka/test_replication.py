"""All five services on three secured brokers, with no more rights than the manual lists."""

import contextlib
import functools

import psutil
import pytest

from seaway.bus.admin import Admin
from seaway.bus.security import security_of
from seaway.demo.bank import open_bank, transfers
from seaway.process import patiently
from seaway.runtime.cluster import LocalCluster
from tests.e2e.test_crashes import IMBALANCE, await_progress
from tests.support.background import repeating
from tests.support.brokers import KEY_PASSWORD, PASSWORD, PASSWORD_MARK
from tests.support.lab import Lab
from tests.support.processes import tree
from tests.support.topics import records
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

ACCOUNTS = 2000


@pytest.fixture
def lab(kafka, postgres_server, tmp_path, monkeypatch):
    monkeypatch.setenv("SEAWAY_KEY", "one key for all")
    monkeypatch.setenv("KEY_WORD", KEY_PASSWORD)
    (tmp_path / "password").write_text(PASSWORD + "\n")
    references = {"sasl.password": f"${{file:{tmp_path / 'password'}}}", "ssl.key.password": "${env:KEY_WORD}"}
    (events := tmp_path / "home" / "spark-events").mkdir(parents=True)
    log = {"enabled": "true", "dir": str(events), "compress": "false", "rolling.enabled": "false"}
    spark = {f"spark.eventLog.{name}": value for name, value in log.items()}
    values = {"kafka_security": kafka.security("SASL_SSL") | references, "partitions": 2, "copy_tasks": 2}
    settings = kafka.settings(tmp_path / "home", "SASL_SSL", spark=spark, **values)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback((cluster := LocalCluster(settings)).stop)
        cluster.start(detached=False)
        yield cleanup.enter_context(contextlib.closing(Lab(settings, cluster, postgres_server, postgres_server)))


def await_lane(lab):
    """Pipelines also catch up in waves, so equal contents do not show that a lane has read."""
    before = lab.gauge("lane_steps_total")
    wait_for(lambda: lab.gauge("lane_steps_total") > before)


def assert_no_secret_shows(lab):
    secrets = PASSWORD_MARK, KEY_PASSWORD, security_of(lab.settings).tls.key.splitlines()[1]
    files = [*(lab.settings.home / "logs").iterdir(), *(lab.settings.home / "spark-events").iterdir()]
    shown = {file.name: file.read_bytes() for file in files} | {"topics": b"".join(records(lab.settings))}
    for process in tree(lab.pid("supervisor")):
        with contextlib.suppress(psutil.NoSuchProcess):
            shown[f"command of {process.pid}"] = " ".join(process.cmdline()).encode()
    assert any(b"SparkListenerJobStart" in text for text in shown.values())
    assert [place for place, text in shown.items() if any(secret.encode() in text for secret in secrets)] == []


def test_replication_over_sasl_ssl_survives_a_killed_and_a_frozen_broker(kafka, lab, tmp_path):
    open_bank(lab.source.url, ACCOUNTS)
    with transfers(lab.source.url, ACCOUNTS, per_second=50):
        lab.start()
        await_lane(lab)
        cache = lab.cache().name
        # Each takes a random broker for the controller, so some will lose theirs.
        lookups = [functools.partial(Admin(kafka.settings(tmp_path)).topic_id, cache) for _ in range(8)]
        (topic_id,) = {lookup() for lookup in lookups}
        with repeating(lambda: lab.target.rows(IMBALANCE)[0], 0.1) as imbalances:
            with kafka.killed(kafka.leader(cache)):
                await_progress(lab)
                lab.settle()
                assert {patiently(lookups.pop(), 30) for _ in range(8)} == {topic_id}
            with kafka.frozen(kafka.leader(cache)):
                await_progress(lab)
                lab.settle()
    lab.assert_replicated()
    assert set(imbalances) == {(0, 0)}
    assert_no_secret_shows(lab)
    assert "not safe" not in lab.cluster.log_file("capture").read_text()
