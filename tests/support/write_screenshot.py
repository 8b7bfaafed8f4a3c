"""Writes the README's picture from a real cluster under load: python -m tests.support.write_screenshot [FOLDER]

With a folder, it also saves the other pages there.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from seaway.client import Client
from seaway.demo.bank import open_bank, transfers
from seaway.demo.postgres import ThrowawayPostgres
from seaway.jobs.from_urls import sync_job
from seaway.runtime.cluster import LocalCluster
from tests.support.browser import chromium
from tests.support.checkout import CHECKOUT
from tests.support.database import QUICK, Database
from tests.support.lab import settings_in

_ACCOUNTS, _LOAD_S = 20_000, 90


def main(folder=None):
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = settings_in(home)
        server = stack.enter_context(ThrowawayPostgres(settings, QUICK))
        bank, replica, shop, warehouse, archive = (Database(server) for _ in range(5))
        open_bank(bank.url, _ACCOUNTS)
        shop.run("CREATE TABLE orders (id int PRIMARY KEY, total int); INSERT INTO orders VALUES (1, 5)")
        stack.callback(LocalCluster(settings).stop)
        LocalCluster(settings).start(detached=False)
        client, stream = Client(settings), sync_job(shop.url, warehouse.url, follow=True)
        client.submit(stream | {"env": stream["env"] | {"bad-rows": "set_aside"}}, "orders-to-warehouse")
        client.submit(sync_job(bank.url, archive.url), "accounts-archive")
        client.submit(sync_job(bank.url, str(home / "lake"), follow=True), "bank-to-lake")
        job_id = client.submit(sync_job(bank.url, replica.url, follow=True), "bank-replica").job_id
        list(client.wait_all(["orders-to-warehouse", "bank-replica", "bank-to-lake"]))
        warehouse.run("ALTER TABLE orders ADD CHECK (total >= 0)")
        shop.run("INSERT INTO orders VALUES (2, -1), (3, -20)")
        stack.enter_context(transfers(bank.url, _ACCOUNTS, 300))
        time.sleep(_LOAD_S)
        page = stack.enter_context(chromium()).new_page(viewport={"width": 1280, "height": 800})
        pages = {"": CHECKOUT / "docs" / "console.png"}
        others = ("jobs", f"jobs/{job_id}", "members", "submit") if folder else ()
        for route, file in (
            pages | {route: Path(folder, f"{route.replace(job_id, 'one').replace('/', '-')}.png") for route in others}
        ).items():
            page.goto(f"{settings.local_gateway_file.read_text()}/#/{route}", wait_until="networkidle")
            page.wait_for_selector("table, textarea")
            page.screenshot(path=file, full_page=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
