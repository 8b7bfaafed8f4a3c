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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it uses the MariaDB server, or has a parameter that names it or HDFS."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "mariadb_server" in item.fixturenames or {"mariadb", "HdfsFile"} & {
            p for p in parameters if isinstance(p, str)
        }:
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
