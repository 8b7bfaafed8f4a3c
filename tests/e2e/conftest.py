import pytest

from seaway.demo.postgres import ThrowawayPostgres
from seaway.runtime.cluster import LocalCluster
from tests.support.database import QUICK
from tests.support.gateway import Gateway
from tests.support.lab import Lab, settings_in


@pytest.fixture(scope="session")
def settings(tmp_path_factory, example_plugin):
    events = tmp_path_factory.mktemp("spark-events")
    log = {"enabled": "true", "dir": str(events), "compress": "false", "rolling.enabled": "false"}
    spark = {f"spark.eventLog.{name}": value for name, value in log.items()}
    # With no grace, a cache that is trimmed too far shows at once.
    return settings_in(
        tmp_path_factory.mktemp("home"), spark=spark, cache_grace_s=0, copy_tasks=2, classloader_idle_s=2
    )


@pytest.fixture(scope="session")
def cluster(settings, failpoint_folder):
    cluster = LocalCluster(settings)
    cluster.start(detached=False)
    yield cluster
    cluster.stop()


@pytest.fixture(scope="session")
def source_server(postgres_server):
    return postgres_server


@pytest.fixture(scope="session")
def target_server(settings):
    with ThrowawayPostgres(settings, QUICK) as server:
        yield server


@pytest.fixture
def lab(settings, cluster, source_server, target_server):
    lab = Lab(settings, cluster, source_server, target_server)
    yield lab
    lab.close()


@pytest.fixture
def lab_for(request, settings, cluster):
    """Makes a Lab from two servers or kinds: "postgresql", "mysql", "mariadb". MySQL to MySQL is on one server."""
    labs = []

    def server(kind, role):
        if not isinstance(kind, str):
            return kind
        return request.getfixturevalue(f"{role if kind == 'postgresql' else kind}_server")

    def make(source, target):
        labs.append(Lab(settings, cluster, server(source, "source"), server(target, "target")))
        return labs[-1]

    yield make
    for lab in labs:
        lab.close()


@pytest.fixture
def own_home(tmp_path):
    """For a test that starts and stops a cluster itself."""
    settings = settings_in(tmp_path / "home")
    yield settings
    LocalCluster(settings).stop()


@pytest.fixture(scope="session")
def gateway(settings, cluster):
    return Gateway(settings.local_gateway_file.read_text())
