"""Servers that can take over from a test's source: PostgreSQL standbys and clones, and MySQL replicas."""

import copy
import uuid

from seaway.demo.postgres import VERSION, ThrowawayPostgres
from seaway.demo.postgres_native import NativeServer
from seaway.settings import Settings
from tests.support.database import QUICK
from tests.support.mysql import MySqlDatabase, ThrowawayMySql
from tests.support.waiting import wait_for


def on(server, database):
    """The same database, on another server."""
    there = copy.copy(database)
    there.server, there.url = server, server.url(database.name)
    return there


def url_of(*databases):
    """One URL that lists the hosts of all."""
    first = databases[0].server
    hosts = ",".join(f"{each.server.host}:{each.server.port}" for each in databases)
    return databases[0].url.replace(f"{first.host}:{first.port}", hosts)


def postgres_primary(**config):
    return ThrowawayPostgres(Settings.load(), QUICK | {"hot_standby_feedback": "on"} | config, native=True)


class _FilledServer(NativeServer):
    def _initdb(self, binaries, data):
        assert self._spawn(self.filling(binaries, data)).wait() == 0, self.log_tail()


class _PostgresCopy(ThrowawayPostgres):
    def __init__(self, original, filling):
        super().__init__(Settings.load(), native=True)
        self.password = original.password
        self._server = _FilledServer(self._settings, VERSION, self.port, self.password, [])
        self._server.filling = filling


class PostgresClone(_PostgresCopy):
    """Of a stopped server's files, with its slots."""

    def __init__(self, original):
        super().__init__(original, lambda _, data: ["cp", "-a", original._server._folder / "data", data])


class PostgresStandby(_PostgresCopy):
    def __init__(self, primary):
        self.slot = f"standby_{uuid.uuid4().hex[:8]}"
        options = "--write-recovery-conf", "--create-slot", f"--slot={self.slot}", "--checkpoint=fast", "--no-sync"
        super().__init__(primary, lambda bin, data: [bin / "pg_basebackup", "-d", primary.url(), "-D", data, *options])


def await_replayed(primary, standby):
    end = primary.value("SELECT pg_current_wal_flush_lsn()")
    wait_for(lambda: standby.value("SELECT pg_last_wal_replay_lsn() >= %s", end))


def has_synced_slot(standby):
    query = "SELECT 1 FROM pg_replication_slots WHERE synced AND NOT temporary AND database = current_database()"
    return bool(standby.rows(query))


def detach(standby):
    """It receives nothing more."""
    standby.run("ALTER SYSTEM SET primary_conninfo = ''", "SELECT pg_reload_conf()")
    wait_for(lambda: not standby.rows("SELECT 1 FROM pg_stat_wal_receiver"))


def promote(standby):
    if isinstance(standby, MySqlDatabase):
        standby.on_server("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF")
    else:
        assert standby.value("SELECT pg_promote()")


def mysql_pair(flavour):
    """Two servers with GTIDs, not yet started."""
    options = {"log_slave_updates": "ON"}
    options |= {"gtid_mode": "ON", "enforce_gtid_consistency": "ON"} if flavour == "mysql" else {}
    pair = [ThrowawayMySql(Settings.load(), flavour, options | {"server_id": number}) for number in (1, 2)]
    pair[1].password = pair[0].password
    return pair


def replicated_database(first, second):
    """Makes the servers forget their past, and the second a replica. Returns a new database on each."""
    is_mariadb = first.flavour == "mariadb"
    forget = ("RESET MASTER", "SET GLOBAL gtid_slave_pos = ''") if is_mariadb else ("RESET BINARY LOGS AND GTIDS",)
    for server in (first, second):
        server.start()
        scratch = MySqlDatabase(server)
        promote(scratch)
        scratch.on_server(*forget)
    primary = MySqlDatabase(first)
    replica, word = on(second, primary), "MASTER" if is_mariadb else "SOURCE"
    given = {"HOST": f"'{first.host}'", "PORT": first.port, "USER": "'root'", "PASSWORD": f"'{first.password}'"}
    given |= {"USE_GTID": "slave_pos"} if is_mariadb else {"AUTO_POSITION": 1, "SSL": 1}
    listed = ", ".join(f"{word}_{name} = {value}" for name, value in given.items())
    change = f"CHANGE {'MASTER' if is_mariadb else 'REPLICATION SOURCE'} TO {listed}"
    # Its files are numbered differently.
    replica.on_server(*["FLUSH LOCAL BINARY LOGS"] * 3, "SET GLOBAL read_only = ON", change, "START REPLICA")
    await_applied(primary, replica)
    return primary, replica


def await_applied(primary, replica):
    if primary.server.flavour == "mariadb":
        wanted, wait = primary.value("SELECT @@gtid_binlog_pos"), "SELECT MASTER_GTID_WAIT(%s, 60)"
    else:
        wanted, wait = primary.value("SELECT @@global.gtid_executed"), "SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 60)"
    with replica.session(replica.server.url()) as cursor:
        cursor.execute(wait, (wanted,))
        assert cursor.fetchone() == (0,)
