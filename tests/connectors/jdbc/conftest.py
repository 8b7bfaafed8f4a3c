import pytest

from tests.connectors.jdbc.databases import H2, Sqlite


@pytest.fixture
def h2(engine, settings, tmp_path):
    return H2(tmp_path / "h2", settings)


@pytest.fixture
def sqlite(engine, tmp_path):
    return Sqlite(tmp_path / "lite.db")


@pytest.fixture
def copy(engine, tmp_path):
    return Sqlite(tmp_path / "copy.db")


@pytest.fixture(params=["h2", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)
