"""The allow-list of paths and secrets."""

import json

import pytest

from seaway.errors import BadInput
from seaway.jobs.allowing import require_allowed
from seaway.jobs.definition import read_job
from seaway.jobs.sealing import seal_job
from seaway.settings import Settings

URL = "postgresql://app@db/shop"


@pytest.fixture
def check(tmp_path):
    (allowed := tmp_path / "ok").mkdir()
    (allowed / "link").symlink_to(tmp_path)
    limits = {"allowed_paths": [str(allowed)], "allowed_secrets": ["env:JOB_*", f"file:{allowed}"]}
    settings = Settings(home=tmp_path / "home", **limits)

    def check(block, env=None):
        job = {"env": env or {}, "source": [{"plugin_name": "LocalFile"} | block], "sink": [{"plugin_name": "Console"}]}
        job = json.loads(json.dumps(job).replace("OK", str(allowed)))
        require_allowed(read_job(seal_job(job, settings)).graph, settings)

    return check


@pytest.mark.parametrize(
    ("block", "env"),
    [
        ({"path": "OK/in", "bad_records_path": "file://OK/bad"}, {}),
        ({"path": "in/${table_name}"}, {"job.folder": "OK"}),
        ({"url": f"{URL}?sslrootcert=OK/ca.pem", "password": "${env:JOB_DB}", "table_path": "a.b"}, {}),
        ({"url": "${env:JOB_URL}", "password": "${file:OK/db}", "query": "select path from files"}, {}),
        ({"plugin_name": "S3File", "bucket": "b", "path": "/anywhere"}, {}),
        ({"iceberg.catalog.config": {"warehouse": "s3://b/w"}, "replace_own_files": "true"}, {}),
        ({"path": "OK", "schema": {"fields": {"path": "string"}}}, {"jars": "OK/a.jar; OK/b.jar"}),
    ],
)
def test_what_stays_inside_passes(check, block, env):
    assert check(block, env) is None


@pytest.mark.parametrize(
    ("block", "env"),
    [
        *(({"path": path}, {}) for path in ("/srv", "OK-not", "OK/../home", "OK/link/home", "file:/srv", "in")),
        ({"path": "OK/${table_name}/../../home"}, {}),
        ({"path": " OK/in"}, {"job.folder": "/srv"}),
        ({"path": "hdfs://../../home"}, {"job.folder": "OK"}),
        ({"path": "OK", "bad_records_path": "/srv"}, {}),
        ({"path": "OK", "file_name_expression": "../x"}, {}),
        ({"tables_configs": [{"path": "/srv"}]}, {}),
        ({"tables_configs": '[{"path": "\\u002fsrv"}]'}, {}),
        ({}, {"plugin_path": "OK/a;/srv/code"}),
        ({}, {"jars": "OK/a.jar;/srv/b.jar"}),
        ({"url": f"{URL}?sslkey=%2Fsrv/key"}, {}),
        ({"url": "mysql://app@db/shop?ssl-ca=/srv/ca.pem"}, {}),
        ({"url": "jdbc:sqlite:OK/a.db"}, {}),
        ({"url": "JDBC:H2:mem:a"}, {}),
        ({"kafka.config": {"ssl": {"key": {"location": "/srv/key"}}}}, {}),
        ({"iceberg.catalog.config": {"warehouse": "/srv"}}, {}),
        ({"iceberg.catalog.config": {"warehouse": "OK"}, "namespace": "/srv"}, {}),
        ({"plugin_name": "HdfsFile", "fs.defaultFS": "file://OK", "path": "/srv"}, {}),
    ],
)
def test_a_path_outside_is_refused(check, block, env):
    with pytest.raises(BadInput, match="allowed_paths"):
        check(block, env)


@pytest.mark.parametrize(
    "block",
    [
        {"password": "${env:SEAWAY_KEY}"},
        {"password": "${file:OK/../home/key}"},
        {"password": "${file:OK/link/home/key}"},
        {"password": "${file:key}"},
        {"url": "postgresql://app:%24%7Benv%3AOTHER%7D@db/shop"},
        {"url": "postgresql://%24%7Benv%3AOTHER%7D@db/shop"},
        {"headers": {"Authorization": "Bearer ${env:OTHER}"}},
        {"url": "jdbc:oracle:thin:app/x${env:OTHER}@db"},
    ],
)
def test_a_secret_outside_is_refused_even_when_it_is_sealed(check, block):
    with pytest.raises(BadInput, match="allowed_secrets"):
        check(block)


@pytest.mark.parametrize("values", [{"allowed_paths": "data"}, {"allowed_secrets": "DB_*"}])
def test_an_entry_that_could_never_match_is_refused(values):
    with pytest.raises(ValueError, match="must start with"):
        Settings(**values)
