"""The TLS parameters of a PostgreSQL URL hold for both of Seaway's drivers."""

import pytest

from seaway.demo.postgres import ThrowawayPostgres
from seaway.errors import BadInput
from seaway.jobs.definition import read_job
from seaway.jobs.from_urls import sync_job
from seaway.jobs.preflight import check_job
from seaway.runtime.ports import LOOPBACK
from tests.support.certificates import Authority
from tests.support.database import QUICK, Database
from tests.support.lab import Lab
from tests.support.tables import BINS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def install(database, name, text):
    """Through the server, whose folder may be another user's or in a container."""
    program = f"umask 077; cat > {name}"
    database.value(f"COPY (SELECT unnest(%s)) TO PROGRAM '{program}'; SELECT 1", text.splitlines())


def test_a_stream_runs_with_both_certificates_checked(settings, cluster, target_server, tmp_path):
    authority, other = Authority(tmp_path), Authority(tmp_path, "other")
    own, client = authority.issue("server", LOOPBACK), authority.issue("postgres")
    client.key.chmod(0o600)
    with ThrowawayPostgres(settings, QUICK) as server:
        lab, admin = Lab(settings, cluster, server, target_server), Database(server)
        lab.source.run(BINS)
        for name, file in {"server.crt": own.certificate, "server.key": own.key, "ca.crt": authority.file}.items():
            install(admin, name, file.read_text())
        only_with_a_certificate = f"hostssl {lab.source.name} all all cert\nhost {lab.source.name} all all reject"
        install(admin, "pg_hba.conf", f"{only_with_a_certificate}\nhost all all all scram-sha-256")
        admin.on_server(
            "ALTER SYSTEM SET ssl = on", "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'", "SELECT pg_reload_conf()"
        )
        wait_for(lambda: admin.value("SHOW ssl") == "on")
        url = f"{lab.source.url}?sslmode=verify-full&sslcert={client.certificate}&sslkey={client.key}&sslrootcert="

        for wrong, cause in {
            f"{url}{other.file}": "verify failed",
            f"{lab.source.url}?sslmode=disable": "rejects",
        }.items():
            with pytest.raises(BadInput, match=cause):
                check_job(read_job(sync_job(wrong, lab.target.url)), lab.name, settings)
        lab.source.url = f"{url}{authority.file}"
        try:
            lab.start()
            lab.source.run("DELETE FROM bins WHERE id = 1")
            lab.assert_replicated()
        finally:
            lab.close()
