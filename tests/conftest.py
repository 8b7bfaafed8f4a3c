import pytest

from seaway.demo.postgres import ThrowawayPostgres
from seaway.settings import Settings


@pytest.fixture(scope="session")
def postgres_server():
    with ThrowawayPostgres(Settings.load()) as server:
        yield server
