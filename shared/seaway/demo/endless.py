"""The demo of docker-compose.yml: replicates a bank between two throw-away databases, and keeps it busy."""

import contextlib
import sys
import time

import psycopg2

from seaway.client import Client
from seaway.demo.bank import open_bank, transfers
from seaway.jobs.from_urls import sync_job

_ACCOUNTS, _TRANSFERS_PER_SECOND = 20_000, 50
_PATIENCE_S = 300


def main(source: str, target: str) -> None:
    with contextlib.suppress(psycopg2.errors.DuplicateTable):  # From an earlier start.
        open_bank(source, _ACCOUNTS)
    Client(timeout_s=_PATIENCE_S).submit(sync_job(source, target, follow=True), "demo")
    print("The job `demo` has been submitted. Watch it in the console.", flush=True)
    while True:
        with transfers(source, _ACCOUNTS, _TRANSFERS_PER_SECOND):  # Its errors show when the block ends.
            time.sleep(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
