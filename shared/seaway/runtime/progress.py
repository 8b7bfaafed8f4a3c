"""The progress bar of a download."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def download_bar(title: str, total_bytes: int) -> Iterator[Callable[[int], None]]:
    """Yields a function, safe in any thread, that advances the bar by so many bytes."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        # There the bar is drawn only once it is full, and the wait needs a reason.
        console.print(f"Fetching {title} ({total_bytes / 1e6:.0f} MB, once)", highlight=False)
    columns = TextColumn(f"Fetching {title}"), BarColumn(), DownloadColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, redirect_stdout=False, disable=not console.is_terminal) as progress:
        task = progress.add_task(title, total=total_bytes)
        yield lambda size: progress.advance(task, size)
