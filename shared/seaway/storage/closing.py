"""Tells the storage that a local cluster is about to be erased on purpose."""

import contextlib

from seaway.bus.admin import Admin
from seaway.errors import SeawayError
from seaway.settings import Settings
from seaway.storage.archive import Archive, present_life
from seaway.storage.stores import open_store


def close_archive(settings: Settings) -> None:
    """Otherwise `seaway restore` would take it for a lost one. Storage in the home is erased with it."""
    if settings.checkpoint_storage or settings.checkpoint_path:
        with contextlib.suppress(SeawayError, OSError):
            Archive(open_store(settings), settings.cluster).close(present_life(settings, Admin(settings)))
