import shutil

import pytest
from filelock import FileLock

from tests.compatibility.stored import PLACE
from tests.connectors.conftest import engine  # noqa: F401
from tests.support.lab import settings_in


@pytest.fixture
def place():
    """Empty. Test runs on one machine take turns with it."""
    with FileLock(f"{PLACE}.lock", mode=0o666):
        shutil.rmtree(PLACE, ignore_errors=True)
        PLACE.mkdir()
        yield PLACE
        shutil.rmtree(PLACE)


@pytest.fixture
def settings(place):
    return settings_in(place / "home")
