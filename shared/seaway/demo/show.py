"""`seaway demo`: a live replication between throw-away databases, through an outage of the target."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from seaway.cli.display import ProgressDisplay
from seaway.cli.outcome import raise_if_failed, raise_unless_complete
from seaway.client import Client
from seaway.demo.bank import fingerprint, open_bank, transfers
from seaway.demo.postgres import ThrowawayPostgres
from seaway.errors import NeedsOperator
from seaway.jobs.from_urls import sync_job
from seaway.model.progress import Phase
from seaway.model.public import JobStatus
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings

_ACCOUNTS = 200_000
_TRANSFERS_PER_SECOND = 300
_SPARE_TIME_S = 300


def run_demo(settings: Settings, seconds: float) -> None:
    with contextlib.ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="seaway-demo-")))
        settings = Settings(home=home, **settings.model_dump(include={"downloads", "maven_mirror", "conda_mirror"}))
        print("Starting two throw-away PostgreSQL servers.", flush=True)
        source, target = (cleanup.enter_context(ThrowawayPostgres(settings)) for _ in range(2))
        open_bank(source.url(), _ACCOUNTS)
        print("Starting Kafka, Spark and Seaway's services.", flush=True)
        cluster = LocalCluster(settings)
        cleanup.callback(cluster.stop)
        cluster.start(detached=False)
        print(f"Watch it in a browser: {settings.local_gateway_file.read_text()}", flush=True)
        _replicate(Client(settings), source, target, seconds)
        for table in ("accounts", "transfers"):
            expected, found = fingerprint(source.url(), table), fingerprint(target.url(), table)
            if expected != found:
                raise NeedsOperator(f"The table {table} differs between the source and the target.")
            print(f"{table}: {found[0]:,} rows, identical in the source and the target.")
        print("Done. On your own databases: seaway sync SOURCE_URL TARGET_URL --follow", flush=True)


def _replicate(client: Client, source: ThrowawayPostgres, target: ThrowawayPostgres, seconds: float) -> None:
    display = ProgressDisplay()
    say = display.console.print
    with display:
        with transfers(source.url(), _ACCOUNTS, _TRANSFERS_PER_SECOND):
            say(f"Copying {_ACCOUNTS:,} accounts, under {_TRANSFERS_PER_SECOND} transfers a second.")
            reply = client.submit(sync_job(source.url(), target.url(), follow=True), "demo")
            with contextlib.closing(client.watch(reply, seconds + _SPARE_TIME_S)) as statuses:
                _show(display, statuses, 0, lambda s: bool(s.tables) and all(t.state is Phase.LIVE for t in s.tables))
                say("The copy is done, and changes are followed.")
                _show(display, statuses, 0.4 * seconds, lambda _: True)
                say("Crashing the target. The source's changes keep flowing into Kafka.")
                target.stop(immediate=True)
                _show(display, statuses, 0.2 * seconds, lambda status: bool(status.problems))
                say("Starting the target again.")
                target.start()
                _show(display, statuses, 0, lambda status: not status.problems)
                say("Recovered, from the position stored in the target.")
                _show(display, statuses, 0.4 * seconds, lambda _: True)
        status = client.wait("demo", _SPARE_TIME_S)
        display.show(status)
    raise_unless_complete(status)
    display.summarise()


def _show(
    display: ProgressDisplay, statuses: Iterator[JobStatus], at_least_s: float, until: Callable[[JobStatus], bool]
) -> None:
    earliest = time.monotonic() + at_least_s
    for status in statuses:
        display.show(status)
        raise_if_failed(status)
        if time.monotonic() >= earliest and until(status):
            return
