"""What a kind of storage implements, and how the settings choose one."""

import contextlib
from collections.abc import Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Protocol

from seaway.errors import BadInput, SeawayError, Transient, did_you_mean
from seaway.settings import Settings
from seaway.urls import has_scheme, scheme_of

GROUP = "seaway.checkpoint_storage"
FIX = "Check checkpoint_storage or checkpoint_path, and its space and permissions."
_BUILT_IN = {
    "file": "folder:FolderStore",
    "s3": "s3:S3Store",
    "s3a": "s3:S3Store",
    "hdfs": "hdfs:HdfsStore",
    "postgresql": "postgres:PostgresStore",
    "postgres": "postgres:PostgresStore",
    "mysql": "mysql:MySqlStore",
    "mariadb": "mysql:MySqlStore",
}


class Store(Protocol):
    """Small objects under paths such as `a/b/c`. Threads share it. Trouble raises Transient or OSError."""

    def write(self, path: str, contents: bytes) -> None:
        """Replaces what is there. Durable on return."""

    def read(self, path: str) -> bytes | None: ...

    def children(self, folder: str) -> list[str]:
        """The names directly below it, in any order. Empty if it does not exist."""

    def remove(self, folder: str) -> None:
        """With all that is below it. It need not exist."""


def open_store(settings: Settings) -> Store:
    """A plug-in is called with the URL, the options and the settings. It checks them, but does not connect yet."""
    url = settings.checkpoint_storage or str(settings.checkpoint_path or settings.home / "checkpoints")
    scheme = scheme_of(url) if has_scheme(url) else "file"
    kinds = {name: EntryPoint(name, f"{__package__}.{where}", GROUP) for name, where in _BUILT_IN.items()}
    if scheme not in kinds:
        kinds |= {entry.name: entry for entry in entry_points(group=GROUP)}
    if scheme not in kinds:
        raise BadInput(
            f"There is no checkpoint storage for {scheme}:// URLs.",
            f"Start checkpoint_storage with one of {', '.join(sorted(kinds))}, or install a plug-in.",
        )
    store: Store = kinds[scheme].load()(url, settings.checkpoint_storage_options, settings)
    return store


def refuse_unknown(options: Mapping[str, str], *known: str) -> None:
    if unknown := sorted(options.keys() - set(known)):
        raise BadInput(
            f"This checkpoint storage has no option {unknown[0][:80]!r}.",
            f"{did_you_mean(unknown[0], known)}Correct checkpoint_storage_options.",
        )


@contextlib.contextmanager
def as_transient() -> Iterator[None]:
    """A wrong password or a missing privilege can be mended while the service runs."""
    try:
        yield
    except (SeawayError, OSError) as error:
        cause = error.cause if isinstance(error, SeawayError) else str(error)
        raise Transient(f"The checkpoint storage failed: {cause.rstrip('.')}.", FIX) from None
