"""What a MySQL source refuses, and that the fix which it prints works."""

import re

import pytest

from seaway.connectors.mysql.server import Server, ServerOptions
from seaway.connectors.registry import plugin_for
from seaway.errors import BadInput, Transient
from seaway.jobs.sealing import seal_job
from seaway.model.plans import Connector
from tests.connectors.mysql_sources import opened
from tests.support.mysql import MySqlDatabase, ThrowawayMySql


@pytest.fixture
def database(either_mysql):
    database = MySqlDatabase(either_mysql)
    database.run("CREATE TABLE ropes (id INT PRIMARY KEY, metres INT)")
    return database


def refusal(settings, url, **options):
    """None if the job may start. The user's sessions are new each time, since old ones keep their rights."""
    refusal.count = getattr(refusal, "count", 0) + 1
    source = opened(settings, url, **options)
    source._server.credentials += str(refusal.count)
    try:
        source.check(source.tables(), None)
    except BadInput as error:
        return error
    return None


def statements_in(error):
    return re.findall(r"(?:GRANT|SET|ALTER) [^;]*;", error.fix)


def test_each_printed_grant_lets_the_check_go_further(database, settings):
    user, url = database.new_user("SELECT (id)", f"{database.name}.ropes")
    causes = []
    while error := refusal(settings, url):
        assert error.cause not in causes
        causes.append(error.cause)
        database.run(*statements_in(error))
    assert causes == [
        f"'{user}'@'%' lacks the privilege SELECT on {database.name}.ropes.",
        f"'{user}'@'%' lacks the privilege REPLICATION CLIENT, REPLICATION SLAVE.",
    ]
    database.run(f"REVOKE REPLICATION SLAVE ON *.* FROM {user}")
    assert refusal(settings, url).cause.endswith("privilege REPLICATION SLAVE.")


def test_a_user_who_sees_no_table_is_told_the_grant(database, settings):
    _, url = database.new_user("REPLICATION CLIENT, REPLICATION SLAVE")
    database.run(*statements_in(refusal(settings, url)))
    assert refusal(settings, url) is None


def test_rights_count_through_a_default_role(database, settings):
    user, url = database.new_user("SELECT", f"{database.name}.*")
    role = f"of_{user}"
    database.run(f"CREATE ROLE {role}; GRANT REPLICATION CLIENT, REPLICATION SLAVE ON *.* TO {role}")
    database.run(f"GRANT {role} TO {user}")
    database.run(statements_in(refusal(settings, url))[-1])
    assert refusal(settings, url) is None


def test_labels_that_the_catalog_cannot_show_need_a_grant(mysql_server, settings):
    database = MySqlDatabase(mysql_server)
    database.run("CREATE TABLE flags (f ENUM('🚩', '?'))")
    _, url = database.new_user("SELECT, REPLICATION CLIENT, REPLICATION SLAVE")
    error = refusal(settings, url)
    assert "flags.f" in error.cause
    database.run(*statements_in(error))
    assert refusal(settings, url) is None


@pytest.mark.parametrize(
    "wrong", [{"binlog_format": "MIXED", "binlog_row_image": "MINIMAL"}, {"binlog_expire_logs_seconds": 1800}]
)
def test_each_printed_setting_mends_the_server(database, settings, wrong):
    with database.server_settings(**wrong):
        error = refusal(settings, database.url)
        assert len(statements_in(error)) == len(wrong)
        database.run(*(statement.replace("PERSIST", "GLOBAL") for statement in statements_in(error)))
        assert refusal(settings, database.url) is None


def test_tables_whose_log_would_mislead_are_named(database, settings):
    database.run("CREATE TABLE old (n INT) ENGINE = MyISAM")
    database.run(*statements_in(refusal(settings, database.url)))
    database.run("CREATE TABLE ends (r INT, CONSTRAINT tied FOREIGN KEY (r) REFERENCES ropes (id) ON DELETE CASCADE)")
    assert f"tied of {database.name}.ends (ON DELETE CASCADE)" in refusal(settings, database.url).cause
    assert refusal(settings, database.url, foreign_key_cascades="accept") is None
    assert refusal(settings, database.url, exclude_tables=["ends"]) is None
    if database.server.flavour == "mariadb":
        database.run("ALTER TABLE old ADD SYSTEM VERSIONING")
        assert "system-versioned" in refusal(settings, database.url).cause


@pytest.mark.slow
def test_options_that_keep_changes_out_of_the_log_are_named(settings):
    with ThrowawayMySql(settings, "mariadb", {"log_bin": None}) as server:
        database = MySqlDatabase(server)
        database.run("CREATE TABLE ropes (id INT PRIMARY KEY)")

        def restarted(**options):
            server.stop()
            server.options |= options
            server.start()
            return refusal(settings, database.url)

        assert "`log_bin = binlog`" in refusal(settings, database.url).fix
        assert "Remove `binlog-ignore-db" in restarted(log_bin="binlog", binlog_ignore_db=database.name).fix
        assert "Add `binlog-do-db" in restarted(binlog_ignore_db=None, binlog_do_db="another").fix
        database.run(f"CHANGE MASTER TO MASTER_HOST = '{server.host}', MASTER_PORT = {server.port}")
        assert "`log_slave_updates = ON`" in restarted(binlog_do_db=database.name, skip_slave_start=True).fix
        assert restarted(log_slave_updates=True) is None


def test_a_sealed_password_logs_in_from_each_form_of_url(mysql_server, settings):
    database = MySqlDatabase(mysql_server)
    user, _ = database.new_user("SELECT")
    database.run(f"ALTER USER {user} IDENTIFIED BY 'é%41&@'")
    address, password = f"{mysql_server.host}:{mysql_server.port}/{database.name}", "%C3%A9%2541%26%40"
    for url in (
        f"mariadb://{user}:{password}@{address}",
        f"jdbc:mysql://{user}:{password}@{address}",
        f"jdbc:mariadb://{address}?user={user}&password={password}&useSSL=true",
    ):
        sealed = seal_job({"url": url}, settings)
        assert password not in sealed["url"]
        with Server(ServerOptions.model_validate(sealed), settings, "source").connect() as connection:
            assert connection.value("SELECT CURRENT_USER()") == f"{user}@%"


def test_tls_is_as_the_url_asks(mysql_server, settings):
    def cipher(parameters):
        options = ServerOptions.model_validate({"url": f"{mysql_server.url()}?{parameters}"})
        with Server(options, settings, "source").connect() as connection:
            return connection.row("SHOW STATUS LIKE 'Ssl_cipher'")[1]

    authority = mysql_server.folder / "data" / "ca.pem"
    assert [bool(cipher(p)) for p in ("", "useSSL=false", f"ssl-ca={authority}")] == [True, False, True]
    for unproven in ("sslMode=VERIFY_CA", f"ssl-mode=VERIFY_IDENTITY&ssl-ca={authority}"):
        with pytest.raises(Transient, match="ssl-ca"):
            cipher(unproven)


def test_a_load_sends_only_the_bytes_that_it_is_given(mysql_server, settings, tmp_path):
    database, private = MySqlDatabase(mysql_server), tmp_path / "private"
    private.write_text("1\n")
    database.run("CREATE TABLE loaded (n INT)")
    statement = f"LOAD DATA LOCAL INFILE '{private}' INTO TABLE {database.name}.loaded"
    server = Server(ServerOptions.model_validate({"url": database.url}), settings, "target")
    with database.server_settings(local_infile=1), server.connect() as connection:
        assert connection.load(statement, [b"2\n", b"", b"3\n"]) == 2
        with pytest.raises(RuntimeError, match="local_infile"):
            connection.run(statement)
    assert database.rows("SELECT * FROM loaded") == [(2,), (3,)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ('{"url": "jdbc:mysql://db:3306/shop?useSSL=false"}', "MySqlSource"),
        ('{"url": "mariadb://db/shop"}', "MySqlSource"),
        ('{"url": "jdbc:mysql://db/shop", "table_list": [{"cursor_column": "n"}]}', "DriverSource"),
        ('{"url": "jdbc:mysql://a:3306,b:3306/shop"}', "DriverSource"),
        ('{"url": "jdbc:mysql:loadbalance://a/shop"}', "DriverSource"),
    ],
)
def test_only_what_needs_a_driver_gets_one(settings, options, expected):
    assert plugin_for("source", Connector(plugin="Jdbc", options=options), settings).__name__ == expected
