import pytest

from tests.support.brokers import ThrowawayKafka


@pytest.fixture(scope="package")
def kafka(tmp_path_factory):
    with ThrowawayKafka(tmp_path_factory.mktemp("kafka"), secured=True) as kafka:
        yield kafka
