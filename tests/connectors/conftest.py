import pytest

from tests.support.lab import settings_in


@pytest.fixture
def settings(tmp_path):
    return settings_in(tmp_path / "home")
