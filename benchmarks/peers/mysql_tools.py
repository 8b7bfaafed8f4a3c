"""MySQL's own ways to copy and to follow."""

import contextlib
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.harness.rig import Failed

REPLICA, DUMP = "MySQL's replica", "mysqldump | mysql"


@contextlib.contextmanager
def stopped_replica(source: Any, target: Any) -> Iterator[Callable[[], object]]:
    """Follows from now on, with the default four appliers, once the function that it yields is called."""
    server, (file, offset, *_) = source.server, source.rows("SHOW BINARY LOG STATUS")[0]
    target.run(
        f"CHANGE REPLICATION FILTER REPLICATE_REWRITE_DB = (({source.name}, {target.name}))",
        f"""CHANGE REPLICATION SOURCE TO SOURCE_HOST = '{server.host}', SOURCE_PORT = {server.port},
            SOURCE_USER = 'root', SOURCE_PASSWORD = '{server.password}', GET_SOURCE_PUBLIC_KEY = 1,
            SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {offset}""",
    )
    try:
        yield lambda: target.run("START REPLICA")
    finally:
        target.run("STOP REPLICA", "RESET REPLICA ALL")


def dump(source: Any, target: Any) -> None:
    def client(name: str, database: Any, *options: str, **streams: Any) -> subprocess.Popen[bytes]:
        server = database.server
        login = "--no-defaults", f"--host={server.host}", f"--port={server.port}", "--user=root", "--ssl-mode=DISABLED"
        command = [server.program(name), *login, "--get-server-public-key", *options, database.name]
        return subprocess.Popen(command, env={"MYSQL_PWD": server.password}, **streams)

    reader = client("mysqldump", source, "--single-transaction", stdout=subprocess.PIPE)
    writer = client("mysql", target, stdin=reader.stdout)
    if writer.wait() or reader.wait():
        raise Failed(f"{DUMP} failed.")
