import os
import subprocess
import sys

import pytest

from seaway.connectors.registry import installed
from seaway.demo.postgres import ThrowawayPostgres
from seaway.settings import Settings
from tests.support.checkout import CHECKOUT, uv_program
from tests.support.database import QUICK
from tests.support.failpoints import failpoint_folder, failpoints  # noqa: F401
from tests.support.mysql import ThrowawayMySql

pytest_plugins = ["tests.support.servers"]
SLOW_SERVERS = {"mariadb_server", "mariadb", "hdfs_block", "HdfsFile", "s3_block", "S3File", "s3"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it uses one of the slow servers, or has a parameter that stands for one."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if SLOW_SERVERS.intersection(item.fixturenames) or SLOW_SERVERS & {p for p in parameters if isinstance(p, str)}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def postgres_server():
    with ThrowawayPostgres(Settings.load(), QUICK) as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with ThrowawayMySql(Settings.load()) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with ThrowawayMySql(Settings.load(), "mariadb") as server:
        yield server


@pytest.fixture(scope="session", params=["mysql", "mariadb"])
def either_mysql(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(scope="session")
def example_plugin(tmp_path_factory):
    """Installs examples/plugin for this process and all that it starts."""
    folder = tmp_path_factory.mktemp("plugins")
    install = [uv_program(), "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", folder]
    subprocess.run([*install, CHECKOUT / "examples" / "plugin"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        patch.syspath_prepend(folder)
        installed.cache_clear()
        yield
    installed.cache_clear()
