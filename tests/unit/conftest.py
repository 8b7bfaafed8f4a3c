import os

import pytest

from seaway.settings import Settings


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """A developer's own settings must not reach a test."""
    for name in list(os.environ):
        if name.startswith("SEAWAY_") or name == "PGPASSWORD":
            monkeypatch.delenv(name)


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("SEAWAY_KEY", "a key for tests")
    return Settings(home=tmp_path / "home")
