"""Throw-away MySQL and MariaDB servers, and databases on them."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pymysql
from pymysql.constants import CLIENT

from seaway.runtime import conda
from seaway.runtime.ports import LOOPBACK, free_port
from tests.support.waiting import wait_for

VERSION = "8.4"
# Overrides the defaults below, for benchmarks.
DURABLE = {
    "innodb_flush_log_at_trx_commit": 1,
    "innodb_doublewrite": "ON",
    "sync_binlog": 1,
    "innodb_flush_method": None,
}

# Tests crash servers, but never the machine.
_COMMON = {
    "innodb_flush_log_at_trx_commit": 2,
    "innodb_doublewrite": "OFF",
    "sync_binlog": 0,
    "innodb_flush_method": "nosync",
    "innodb_use_native_aio": "OFF",  # The kernel has few such queues to share between servers.
    "max_connections": 400,
    "skip_name_resolve": "ON",
    "character_set_server": "utf8mb4",  # As the makers' and Debian's own set-ups have it.
}
_OWN = {
    "mysql": {"collation_server": "utf8mb4_0900_ai_ci", "mysqlx": "OFF", "performance_schema": "OFF"},
    "mariadb": {"log_bin": "binlog", "binlog_format": "ROW"},
}
# Wakes on the end of its input, which its parent's death also brings.
_JANITOR = 'read -r line; [ -f "$1/running" ] && kill -9 "$(cat "$1/running")" && sleep 1; rm -rf "$1"'
_ENVIRONMENT = {"PATH": f"{os.defpath}:/usr/sbin", "LC_ALL": "C", "TZ": "UTC"}
_READING = "SET time_zone = '+00:00', sql_mode = ''"
_BYTES = ("binary", "blob", "geom", "point", "linestring", "polygon", "vector")


class ThrowawayMySql:
    """`flavour` is mysql or mariadb. `options` are the server's: True is a bare flag, and None drops a default."""

    def __init__(self, settings, flavour="mysql", options=None):
        self.flavour, self.host, self.port, self.password = flavour, LOOPBACK, free_port(), secrets.token_hex(16)
        self._settings = settings
        given = {name.replace("-", "_"): value for name, value in (options or {}).items()}
        self.options = _COMMON | _OWN[flavour] | given
        self.folder = self._janitor = self._process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def url(self, database="", user=None, password=None):
        parts = user or "root", self.password if password is None else password, database
        user, password, database = (quote(part, safe="") for part in parts)
        return f"mysql://{user}:{password}@{self.host}:{self.port}/{database}"

    def program(self, name):
        """One of this flavour's programs, such as `mysqldump` or `mariadb-dump`."""
        if self.flavour == "mysql":
            package = "mysql-server" if name == "mysqld" else "mysql-client"
            return conda.install(package, VERSION, self._settings.downloads, self._settings.conda_mirror) / "bin" / name
        found = shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin")
        assert found, f"{name} is missing. Run: sudo apt-get install mariadb-server-core mariadb-client"
        return Path(found)

    def is_running(self):
        return self._process is not None and self._process.poll() is None

    def start(self):
        """Returns once it accepts connections. Changes to `options` count from the next start."""
        if not self.is_running():
            first = [] if self.folder else [f"--init-file={self._create()}"]
            own = {"port": self.port, "bind_address": self.host, "socket": self.folder / "socket"}
            program = self.program("mysqld" if self.flavour == "mysql" else "mariadbd")
            self._process = self._spawn(program, *self._arguments(self.options | own), *first)
            (self.folder / "running").write_text(str(self._process.pid))
        wait_for(self._answers, timeout_s=180)

    def stop(self, immediate=False):
        """Keeps the data and the port. An immediate stop is a crash."""
        if self.is_running():
            self._process.send_signal(signal.SIGKILL if immediate else signal.SIGTERM)
            self._process.wait()
        if self.folder:
            (self.folder / "running").unlink(missing_ok=True)

    def close(self):
        self.stop(immediate=True)
        if self._janitor:
            self._janitor.communicate()
        self.folder = self._janitor = None

    def log_tail(self):
        return "\n".join((self.folder / "server.log").read_text(errors="replace").splitlines()[-15:])

    def _create(self):
        """Returns the script that sets the password."""
        self.folder = Path(tempfile.mkdtemp(prefix=f"seaway-{self.flavour}-"))
        (self.folder / "tmp").mkdir()
        janitor = ["/bin/sh", "-c", _JANITOR, "sh", self.folder]
        self._janitor = subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True)
        lasting = ("innodb_flush_method", "innodb_use_native_aio", "innodb_page_size", "lower_case_table_names")
        arguments = self._arguments({name: self.options.get(name) for name in lasting})
        if self.flavour == "mysql":
            creating = self._spawn(self.program("mysqld"), *arguments, "--initialize-insecure")
        else:
            plain = "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"
            arguments = [argument for argument in arguments if argument != "--user=root"]
            creating = self._spawn(self.program("mariadb-install-db"), *arguments, *plain)
        assert creating.wait() == 0, self.log_tail()
        script = self.folder / "first.sql"
        script.write_text(
            f"""SET sql_log_bin = 0;
            DROP USER IF EXISTS root@localhost, root@'127.0.0.1', root@'::1';
            CREATE USER root@'%' IDENTIFIED BY '{self.password}';
            GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
            """
        )
        return script

    def _arguments(self, options):
        own = {
            "datadir": self.folder / "data",
            "tmpdir": self.folder / "tmp",
            "user": "root" if os.geteuid() == 0 else None,
        }
        flags = {f"--{name.replace('_', '-')}": value for name, value in (options | own).items() if value is not None}
        return ["--no-defaults", *(flag if value is True else f"{flag}={value}" for flag, value in flags.items())]

    def _spawn(self, *command):
        with (self.folder / "server.log").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen(command, cwd=self.folder, env=_ENVIRONMENT, start_new_session=True, **streams)

    def _answers(self):
        assert self.is_running(), self.log_tail()
        with contextlib.suppress(pymysql.OperationalError), connect(self.url(), read_timeout=10):
            return True
        return False


def connect(url, **options):
    """A PyMySQL connection in autocommit, which takes several statements at a time."""
    parts = urlsplit(url)
    user, password, database = (unquote(part) for part in (parts.username, parts.password, parts.path[1:]))
    usual = {"autocommit": True, "charset": "utf8mb4", "client_flag": CLIENT.MULTI_STATEMENTS, "ssl_disabled": True}
    return pymysql.connect(
        host=parts.hostname, port=parts.port, user=user, password=password, database=database or None, **usual | options
    )


def quoted(name):
    return "`" + name.replace("`", "``") + "`"


class MySqlDatabase:
    """A new database on a shared server."""

    def __init__(self, server, options="", name=None):
        self.server = server
        self.name = name or f"db_{uuid.uuid4().hex[:10]}"
        self.url = server.url(self.name)
        self.on_server(f"CREATE DATABASE {self.name} {options}")

    @contextlib.contextmanager
    def session(self, url=None):
        with connect(url or self.url) as connection:
            yield connection.cursor()

    def run(self, *statements):
        """In one session. Unlike on PostgreSQL, `a; b` is two transactions, unless it says BEGIN and COMMIT."""
        with self.session() as cursor:
            for text in statements:
                cursor.execute(text)
                while cursor.nextset():
                    pass

    def rows(self, query, *values):
        """Of the last statement."""
        with self.session() as cursor:
            cursor.execute(query, values or None)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    def value(self, query, *values):
        return self.rows(query, *values)[0][0]

    def on_server(self, *statements):
        with self.session(self.server.url()) as cursor:
            for statement in statements:
                cursor.execute(statement)

    @contextlib.contextmanager
    def server_settings(self, **values):
        """They hold for new sessions."""
        before = {name: self.value(f"SELECT @@global.{name}") for name in values}
        try:
            for name, value in values.items():
                self.rows(f"SET GLOBAL {name} = %s", value)
            yield
        finally:
            for name, value in before.items():
                self.rows(f"SET GLOBAL {name} = %s", value)

    def tables(self):
        """Their names, unquoted."""
        found = self.rows("SHOW FULL TABLES WHERE table_type <> 'VIEW'")
        return sorted(name for name, _ in found if not name.startswith("_seaway"))

    def columns(self, table):
        """Their types by name, in order."""
        return {name: kind for name, kind, *_ in self.rows(f"SHOW COLUMNS FROM {quoted(table)}")}

    def contents(self, *tables):
        """For each table, its sorted rows as tuples of text and None. Bytes are in hex, and times in UTC."""
        found = {}
        for table in tables:
            cells = ", ".join(_as_text(quoted(name), kind) for name, kind in self.columns(table).items())
            found[table] = sorted(self.rows(f"{_READING}; SELECT {cells} FROM {quoted(table)}"), key=repr)
        return found

    def new_user(self, grants="", on="*.*"):
        """Returns its name, and a URL that logs in as it. `grants` is such as "SELECT, REPLICATION SLAVE"."""
        name = f"user_{uuid.uuid4().hex[:10]}"
        self.run(f"CREATE USER {name} IDENTIFIED BY 'its-own-secret'", f"GRANT {grants or 'USAGE'} ON {on} TO {name}")
        return name, self.server.url(self.name, name, "its-own-secret")


def _as_text(column, native_type):
    kind = native_type.partition("(")[0]
    if any(word in kind for word in _BYTES):
        return f"CONCAT(CHAR(92 USING utf8mb4), 'x', LOWER(HEX({column})))"
    if kind.startswith(("float", "double")):
        # Their own text may be rounded, and so may that of an expression, except in JSON.
        exact = f"JSON_UNQUOTE(JSON_EXTRACT(JSON_ARRAY(CAST({column} AS DOUBLE)), '$[0]'))"
        return f"NULLIF(TRIM(TRAILING '.0' FROM {exact}), 'null')"
    return f"CAST({column} + 0 AS CHAR)" if kind == "bit" else f"CAST({column} AS CHAR)"
