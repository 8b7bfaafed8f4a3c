"""The Kafka source and sink, on brokers that ask for TLS and a login, and have ACLs."""

import pyarrow as pa
import pytest

from seaway.errors import SeawayError
from tests.support.brokers import PASSWORD_MARK, PREFIX
from tests.support.files import Read, write
from tests.support.lab import settings_in
from tests.support.messages import Topics

pytestmark = pytest.mark.slow
ROWS = pa.table({"n": [1, 2]})


@pytest.fixture
def block(kafka):
    login = {"bootstrap.servers": kafka.servers("SASL_SSL"), "kafka.config": kafka.security("SASL_SSL")}
    names = {"topic": f"{PREFIX}-own", "ledger_topic_prefix": f"{PREFIX}-ledger.", "consumer.group": f"{PREFIX}-group"}
    return {"plugin_name": "Kafka", "schema": {"fields": {"n": "int"}}} | login | names


def test_rows_go_there_and_back(block, tmp_path):
    write(settings := settings_in(tmp_path), ROWS, block)
    assert Read(settings, block).rows == [(1,), (2,)]


def test_a_missing_right_is_named(kafka, block, tmp_path):
    settings, foreign = settings_in(tmp_path), Topics(kafka.servers()).create()
    for attempt, name in (
        (lambda: Read(settings, block | {"topic": foreign}), foreign),
        (lambda: write(settings, ROWS, block | {"topic": foreign}), foreign),
        (lambda: write(settings, ROWS, block | {"ledger_topic_prefix": "foreign."}), "foreign."),
        (lambda: write(settings, ROWS, block | {"transaction_prefix": "foreign"}), "foreign-check"),
    ):
        with pytest.raises(SeawayError, match=f"refuses access to .*{name}") as caught:
            attempt()
        assert PASSWORD_MARK not in str(caught.value)
