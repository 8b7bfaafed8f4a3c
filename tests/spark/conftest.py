import contextlib

import pytest

from tests.support.lab import Lab


@pytest.fixture
def lab(site, postgres_server):
    with contextlib.closing(Lab(site.settings, site.cluster, postgres_server, postgres_server)) as lab:
        site.await_slots(lab, 2)
        yield lab
