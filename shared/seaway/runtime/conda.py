"""Programs from conda-forge, installed once and without root."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from seaway.errors import NeedsOperator
from seaway.runtime.downloads import cannot_store, without_credentials
from seaway.runtime.locks import locked
from seaway.runtime.progress import download_bar

if TYPE_CHECKING:
    from rattler import InstallerReporter


def install(package: str, version: str, downloads: Path, mirror: str) -> Path:
    """The prefix that holds the newest `version.*` of `package`."""
    folder = downloads / "conda"
    prefix = folder / f"{package}-{version}"
    # A prefix holds its own path, so it cannot be built aside and renamed. A marker says that it is whole.
    complete = prefix / ".complete"
    if complete.exists():
        return prefix

    import asyncio
    import shutil
    from concurrent.futures import ThreadPoolExecutor

    from rattler import exceptions

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / ".lock"):
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                work = _install(package, version, prefix, folder / "cache", mirror)
                if _in_event_loop():
                    with ThreadPoolExecutor(1) as thread:
                        thread.submit(asyncio.run, work).result()
                else:
                    asyncio.run(work)
                complete.touch()
    except OSError as error:
        raise cannot_store(package, folder, error) from None
    except (
        exceptions.FetchRepoDataError,
        exceptions.GatewayError,
        exceptions.InstallerError,
        exceptions.InvalidChannelError,
        exceptions.IoError,
        exceptions.SolverError,
    ) as error:
        reason = re.sub(r"\s+", " ", str(error)).strip(" .")
        raise NeedsOperator(
            without_credentials(f"Cannot install {package} {version} from {mirror}: {reason}."),
            "Check the network, or set SEAWAY_CONDA_MIRROR to a mirror of conda-forge.",
        ) from None
    return prefix


def _in_event_loop() -> bool:
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


async def _install(package: str, version: str, prefix: Path, cache: Path, mirror: str) -> None:
    import rattler
    from rattler.networking import RetryMiddleware
    from rich.console import Console

    client = rattler.Client([RetryMiddleware()])
    with Console(stderr=True).status(f"Looking up {package} {version}"):
        records = await rattler.solve(
            [mirror],
            [f"{package} {version}.*"],
            gateway=rattler.Gateway(cache_dir=cache / "repodata", client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    sizes = {record.name.normalized: record.size or 0 for record in records}
    with download_bar(f"{package} {version}", sum(sizes.values())) as advance:
        reporter = _reporter(sizes, advance)
        await rattler.install(records, prefix, cache_dir=cache / "packages", client=client, reporter=reporter)


def _reporter(sizes: dict[str, int], advance: Callable[[int], None]) -> "InstallerReporter":
    from rattler import InstallerReporter

    totals: dict[int, int] = {}
    counted: dict[int, int] = {}

    def count(index: int, size: int) -> None:
        advance(size - counted.get(index, 0))
        counted[index] = size

    class Reporter(InstallerReporter):
        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            totals[operation] = sizes.get(package_name, 0)
            return operation

        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
            count(download_idx, progress)

        def on_populate_cache_complete(self, cache_entry: int) -> None:
            count(cache_entry, totals[cache_entry])

    return Reporter()  # type: ignore[abstract]  # The other callbacks are optional.
