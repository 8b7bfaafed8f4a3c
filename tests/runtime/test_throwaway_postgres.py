import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

from seaway.demo import postgres_docker
from seaway.demo.postgres import ThrowawayPostgres
from seaway.errors import NeedsOperator
from seaway.settings import Settings
from tests.support.processes import survivors, tree
from tests.support.waiting import wait_for

OWNER = """
import sys
from seaway.demo.postgres import ThrowawayPostgres
from seaway.settings import Settings
with ThrowawayPostgres(Settings.load(), native=True) as server:
    print(server.url(), flush=True)
    sys.stdin.read()
"""


def value(url, query):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchone()[0]


@pytest.fixture(scope="module")
def server():
    with ThrowawayPostgres(Settings.load(), {"cluster_name": "it's mine"}, native=True) as server:
        yield server
        data = Path(value(server.url(), "show data_directory"))
    assert not data.parent.exists()


def test_server_is_ready_for_replication_on_loopback(server):
    expected = {
        "wal_level": "logical",
        "server_encoding": "UTF8",
        "listen_addresses": "127.0.0.1",
        "unix_socket_directories": "",
        "cluster_name": "it's mine",
    }
    assert {name: value(server.url(), f"show {name}") for name in expected} == expected


def test_wrong_password_is_refused(server):
    with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
        psycopg2.connect(server.url(password="w@rong/"))


@pytest.mark.parametrize("immediate", [False, True])
def test_restart_keeps_the_data_and_the_port(server, immediate):
    url = server.url()
    value(url, f"create table kept_{immediate} as select 7 as n; select 1")
    server.stop(immediate)
    with pytest.raises(psycopg2.OperationalError):
        psycopg2.connect(url)
    server.start()
    assert subprocess.check_output([server.program("psql"), url, "-XAtc", f"table kept_{immediate}"]) == b"7\n"


def test_bad_config_is_reported_with_the_log():
    server = ThrowawayPostgres(Settings.load(), {"wal_level": "nonsense"}, native=True)
    with pytest.raises(NeedsOperator, match="nonsense"), server:
        pass


def test_server_and_data_go_with_a_killed_owner():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        data = Path(value(owner.stdout.readline().decode().strip(), "show data_directory"))
        running = tree(owner.pid)
        owner.kill()
    wait_for(lambda: not survivors(running))
    assert not data.parent.exists()


def test_docker_without_a_daemon_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    assert not postgres_docker.is_available()
