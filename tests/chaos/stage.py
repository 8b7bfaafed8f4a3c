"""What chaos strikes: two of each service, three brokers and two databases, with a proxy before each server."""

import os
import resource
import secrets
import sys
from pathlib import Path

import pytest

from seaway.client import Client
from seaway.demo.postgres import ThrowawayPostgres
from seaway.members import SERVICES
from seaway.runtime.cluster import LocalCluster
from seaway.settings import Settings
from tests.support.brokers import ThrowawayKafka
from tests.support.database import QUICK, Database
from tests.support.proxy import Proxy

INSTANCES = ("east", "west")
SIDES = ("source", "target")


class Stage:
    """Seaway reaches every server through a proxy. The workload and the checks go straight there."""

    def __init__(self, folder, stack, fencing):
        _allow_many_sockets()
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SEAWAY_KEY", secrets.token_hex(32))
        self.lake = folder / "lake"
        (folder / "kafka").mkdir()
        self.kafka = stack.enter_context(ThrowawayKafka(folder / "kafka", proxied=True))
        self.servers = {side: stack.enter_context(ThrowawayPostgres(Settings.load(), QUICK)) for side in SIDES}
        self.proxies = {side: stack.enter_context(Proxy(server)) for side, server in self.servers.items()}
        self.source = Database(self.servers["source"])
        self.target, self.copies, self.store = (Database(self.servers["target"]) for _ in range(3))
        values = {"checkpoint_storage": self.url(self.store), "cache_grace_s": 0, "copy_tasks": 2}
        self.settings = self.kafka.settings(folder / "home", "PROXIED", **values)
        self.client = Client(self.settings.model_copy(update={"kafka": self.kafka.servers()}))
        commands = {f"{s}-{instance}": _command(s, instance, fencing) for s in SERVICES for instance in INSTANCES}
        self.fleet = LocalCluster(self.settings, commands)  # It restarts what dies, as systemd or Kubernetes would.
        stack.callback(self.fleet.stop)
        self.fleet.start(detached=False)

    def url(self, database):
        return self.proxies["source" if database is self.source else "target"].url(database.name)


def _allow_many_sockets():
    """The proxies hold two for each connection, which comes near the usual limit of 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))


def _command(service, instance, fencing):
    variables = [f"SEAWAY_INSTANCE={instance}"]
    if not fencing:
        folders = filter(None, [str(Path(__file__).with_name("unfenced")), os.environ.get("PYTHONPATH")])
        variables.append(f"PYTHONPATH={os.pathsep.join(folders)}")
    return ["env", *variables, sys.executable, "-P", "-m", "seaway", "service", service]
