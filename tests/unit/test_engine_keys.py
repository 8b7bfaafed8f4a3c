"""SeaTunnel's own settings, in `seaway.yaml`."""

import pickle

import pytest

from seaway.engine_keys import as_settings
from seaway.errors import BadInput
from seaway.settings import Settings

ENGINE = """
seatunnel:
  engine:
    backup-count: 2
    history-job-expire-minutes: 30
    job-schedule-strategy: wait
    task_execution_thread_share_mode: OFF
    slot-service: {dynamic-slot: false, slot-num: 5}
    http: {enable-http: true}
    checkpoint:
      interval: 2000
      storage: {type: hdfs, plugin-config: {namespace: /var/manifests, fs.defaultFS: "file:///"}}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text):
        (tmp_path / "seaway.yaml").write_text(text)
        monkeypatch.setenv("SEAWAY_CONFIG", str(tmp_path / "seaway.yaml"))
        return Settings.load()

    return load


def test_the_keys_of_the_rest_api_and_the_webhook_become_settings():
    http = {"port": "9090", "context-path": "/zeta", "enable-http": "true"}
    flat = {f"seatunnel.engine.http.{name}": value for name, value in http.items()}
    flat |= {
        f"seatunnel.engine.event-report-http.{n}": v for n, v in {"url": "http://h/e", "headers.X_Key": "k"}.items()
    }
    assert as_settings(flat, False, "seatunnel.yaml") == {
        "http_port": "9090",
        "http_context_path": "/zeta",
        "webhook_url": "http://h/e",
        "webhook_headers": {"X_Key": "k"},
    }


def test_the_keys_become_settings_and_our_own_names_win(load):
    found = load(ENGINE)
    assert (found.slots, found.job_schedule_strategy, found.history_job_expire_minutes) == (5, "WAIT", 30)
    assert (found.checkpoint_interval_ms, str(found.checkpoint_path), found.replicas) == (2000, "/var/manifests", 1)
    found = load(ENGINE + "kafka: brokers.invalid:9092\nslots: 7\ntags: {zone: 1}")
    assert (found.replicas, found.slots, found.tags) == (3, 7, {"zone": "1"})
    assert load("seatunnel.engine.slot-service.dynamic-slot: false").slots == 2
    assert found.classloader_cache_mode
    assert not load("seatunnel.engine.classloader-cache-mode: false").classloader_cache_mode


def test_checkpoint_storage_keys_name_a_bucket_or_hdfs(load):
    block = "seatunnel.engine.checkpoint: {timeout: 500, storage: {max-retained: 7, plugin-config: {%s}}}"
    s3 = """storage.type: s3, s3.bucket: "s3a://pail", namespace: /cp/, fs.s3a.access.key: k, fs.s3a.secret.key: hush,
        fs.s3a.endpoint: "s3.invalid:9000", fs.s3a.connection.ssl.enabled: false"""
    found = load(block % s3)
    assert (found.checkpoint_timeout_ms, found.checkpoint_max_retained) == (500, 7)
    assert (found.checkpoint_storage, found.checkpoint_storage_options) == (
        "s3://pail/cp",
        {"access_key": "k", "secret_key": "hush", "endpoint": "http://s3.invalid:9000"},
    )
    assert "hush" not in repr(found) and b"hush" not in pickle.dumps(found)
    found = load(block % 'fs.defaultFS: "hdfs://pair", hdfs_site_path: /site.xml, seatunnel.hadoop.dfs.nameS_x: pair')
    assert (found.checkpoint_storage, found.checkpoint_storage_options) == (
        "hdfs://pair/seatunnel/checkpoint",
        {"site_files": "/site.xml", "dfs.nameS_x": "pair"},
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("backup-count", "backup-cuont", "Did you mean backup-count"),
        ("slot-num: 5", "slot-num: many", "'slots' is not valid"),
        ("file:///", "oss://bucket", "neither a folder, nor HDFS, nor an S3 bucket"),
        ("type: hdfs", "type: tape", "neither hdfs nor localfile"),
        ("namespace:", "storage.type: s3, namespace:", "nor an S3 bucket"),
        ("interval: 2000", "timeout: soon", "'checkpoint_timeout_ms' is not valid"),
        ("seatunnel:", "checkpoint_path: s3://bucket\nseatunnel:", "checkpoint_storage takes a URL"),
    ],
)
def test_a_bad_key_is_refused(load, old, new, words):
    with pytest.raises(BadInput, match=words):
        load(ENGINE.replace(old, new))
