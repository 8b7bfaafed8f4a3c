"""A whole `seaway sync` between MySQL servers, against `mysqldump | mysql`."""

import subprocess
from collections.abc import Callable
from typing import Any

from benchmarks import mysql_orders
from benchmarks.comparing import seconds
from benchmarks.figures import Figure, ratios
from benchmarks.rig import Rig
from tests.support.mysql import MySqlDatabase

ROWS = 1_000_000


def measure(rig: Rig, rounds: int, scale: float) -> list[Figure]:
    rows = int(ROWS * scale)
    with mysql_orders.servers(rig) as (source_server, target_server):
        source = MySqlDatabase(source_server)
        source.run(mysql_orders.CREATE, mysql_orders.insert(1, rows), "ANALYZE TABLE orders")

        def rate(copy: Callable[[Any], None], local_infile: bool = False) -> float:
            target = MySqlDatabase(target_server)
            with target.server_settings(local_infile=int(local_infile)):
                taken = seconds(lambda: copy(target))
            mysql_orders.check_equal(source, target)
            target.on_server(f"DROP DATABASE {target.name}")
            return rows / taken

        def sync(target: Any) -> None:
            rig.seaway("sync", source.url, target.url)

        rate(sync)  # Warms the cluster.
        each = ((rate(sync, True), rate(sync), rate(lambda target: _dump(source, target))) for _ in range(rounds))
        loading, inserting, dump = map(list, zip(*each, strict=True))
    return [
        Figure(f"MySQL copy, {rows:,} rows: Seaway, LOAD DATA", "rows/s", loading),
        Figure("  Seaway, local_infile off", "rows/s", inserting),
        Figure("  mysqldump | mysql", "rows/s", dump),
        Figure("  ratio, LOAD DATA", "", ratios(loading, dump), at_least=1.5),
        Figure("  ratio, local_infile off", "", ratios(inserting, dump), at_least=1.5),
    ]


def _dump(source: Any, target: Any) -> None:
    def client(name: str, database: Any, *options: str, **streams: Any) -> subprocess.Popen[bytes]:
        server = database.server
        login = "--no-defaults", f"--host={server.host}", f"--port={server.port}", "--user=root", "--ssl-mode=DISABLED"
        command = [server.program(name), *login, "--get-server-public-key", *options, database.name]
        return subprocess.Popen(command, env={"MYSQL_PWD": server.password}, **streams)

    reader = client("mysqldump", source, "--single-transaction", stdout=subprocess.PIPE)
    writer = client("mysql", target, stdin=reader.stdout)
    if writer.wait() or reader.wait():
        raise SystemExit("mysqldump | mysql failed.")
