"""Real Kafka brokers on loopback, each also a KRaft controller, that a test can kill, freeze and restart.

with ThrowawayKafka(folder, secured=True) as kafka:
    LocalCluster(kafka.settings(home, "SASL_SSL")).start(detached=False)
    kafka.kill(kafka.leader("seaway.assignments"))
"""

import base64
import contextlib
import os
import signal
import subprocess
import uuid
from types import SimpleNamespace

from confluent_kafka import KafkaException
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from seaway.bus.security import PROTOCOLS
from seaway.runtime import logs
from seaway.runtime.broker import JVM_OPTIONS
from seaway.runtime.jars import kafka_jars
from seaway.runtime.java import java_home
from seaway.runtime.ports import LOOPBACK, free_port
from seaway.settings import Settings
from tests.support.certificates import Authority
from tests.support.lab import settings_in
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for

USER, PASSWORD_MARK = "porter", "tide7x41q"
PASSWORD = f'{PASSWORD_MARK} "é\\ ${{a:b}};=,'  # Whatever could be taken for syntax on the way.
KEY_PASSWORD = "hatch9z52r"
PREFIX = "seaway"  # The user may use only names that start with it.

_QUICK = {
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 3,
    "group.initial.rebalance.delay.ms": 0,
    "broker.session.timeout.ms": 6000,
    "broker.heartbeat.interval.ms": 500,
    "replica.lag.time.max.ms": 10_000,
    "metadata.max.idle.interval.ms": 0,
    "log.index.size.max.bytes": 1 << 20,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "num.network.threads": 1,
    "num.io.threads": 4,
    "background.threads": 2,
    "group.coordinator.threads": 1,
}


class ThrowawayKafka:
    """`secured` adds a listener for each of SSL, SASL_PLAINTEXT and SASL_SSL, and ACLs.

    Those with TLS ask for a client certificate. The mechanisms are PLAIN and SCRAM-SHA-512 on SASL_SSL, and
    SCRAM-SHA-256 as well on SASL_PLAINTEXT. Whoever connects by PLAINTEXT may do anything.

    `proxied` adds the listener PROXIED, in plain text, which clients reach through `proxies`.
    """

    def __init__(self, folder, brokers=3, secured=False, properties=None, proxied=False):
        self.numbers = range(1, brokers + 1)
        self._folder, self._secured, self._properties = folder, secured, properties or {}
        self._protocols = [*(PROTOCOLS if secured else ["PLAINTEXT"]), *["PROXIED"] * proxied]
        self._ports, self._processes = {}, {}
        for number in self.numbers:
            for listener in (*self._protocols, "CONTROLLER"):
                self._ports[number, listener] = free_port(besides=self._ports.values())
        behind = {number: port for (number, listener), port in self._ports.items() if listener == "PROXIED"}
        self.proxies = {number: Proxy(SimpleNamespace(host=LOOPBACK, port=port)) for number, port in behind.items()}
        fetching = Settings.load()
        self._java = [str(java_home(fetching) / "bin" / "java"), *JVM_OPTIONS]
        self._environment = os.environ | {"CLASSPATH": os.pathsep.join(map(str, kafka_jars(fetching)))}
        if secured:
            self.authority = Authority(folder)
            self.client = self.authority.issue(USER, password=KEY_PASSWORD)
            self._identity = self.authority.issue("broker", LOOPBACK)

    def __enter__(self):
        try:
            self._format()
            self.start(*self.numbers)
            if self._secured:
                self._admit_user()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill(*self._processes)
        for proxy in self.proxies.values():
            proxy.__exit__()

    def servers(self, protocol="PLAINTEXT"):
        return ",".join(self._advertised(number, protocol) for number in self.numbers)

    def security(self, protocol, mechanism="SCRAM-SHA-512"):
        """The setting `kafka_security` for a listener."""
        values = {"security.protocol": "PLAINTEXT" if protocol == "PROXIED" else protocol}
        if protocol.startswith("SASL"):
            values |= {"sasl.mechanism": mechanism, "sasl.username": USER, "sasl.password": PASSWORD}
        if protocol.endswith("SSL"):
            values |= {
                "ssl.ca.location": str(self.authority.file),
                "ssl.certificate.location": str(self.client.certificate),
                "ssl.key.location": str(self.client.key),
                "ssl.key.password": KEY_PASSWORD,
            }
        return values

    def settings(self, home, protocol="PLAINTEXT", **values):
        """For a cluster of its own on these brokers."""
        usual = {
            "cluster": f"{PREFIX}-{uuid.uuid4().hex[:6]}",
            "kafka": self.servers(protocol),
            "kafka_security": self.security(protocol),
            "replicas": len(self.numbers),
        }
        return settings_in(home, **usual | values)

    def admin(self, number=None):
        """With every right. It starts from one broker that is up."""
        number = number or next(iter(self._processes))
        return AdminClient({"bootstrap.servers": self._address(number, "PLAINTEXT"), "log_level": 0})

    def leader(self, topic, partition=0):
        return self.admin().list_topics(topic, timeout=20).topics[topic].partitions[partition].leader

    def log(self, number):
        return self._folder / f"broker-{number}.log"

    def start(self, *numbers):
        """Returns once they serve. A majority of the brokers must then be up."""
        for number in numbers:
            assert number not in self._processes
            self._processes[number] = self._run(number, "kafka.Kafka", f"{number}.properties")
        for number in numbers:
            wait_for(lambda number=number: self._serves(number))

    def kill(self, *numbers):
        for process in [self._processes.pop(number) for number in numbers]:
            process.kill()
            process.wait()

    @contextlib.contextmanager
    def killed(self, number):
        """It is back and in sync after the block."""
        self.kill(number)
        try:
            yield
        finally:
            self.start(number)
        self.await_in_sync()

    def restart(self, *numbers):
        self.kill(*numbers)
        self.start(*numbers)

    def freeze(self, number):
        self._processes[number].send_signal(signal.SIGSTOP)
        self._processes[number] = self._processes.pop(number)  # Last in line for `admin`.

    def thaw(self, number):
        self._processes[number].send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def frozen(self, number):
        self.freeze(number)
        try:
            yield
        finally:
            self.thaw(number)

    def await_in_sync(self):
        """Until any one broker can be lost again."""
        admin = self.admin()

        def is_whole():
            topics = admin.list_topics(timeout=20).topics.values()
            return all(len(p.isrs) == len(p.replicas) for topic in topics for p in topic.partitions.values())

        wait_for(is_whole)

    def _serves(self, number):
        assert self._processes[number].poll() is None, logs.tail(self.log(number))
        with contextlib.suppress(KafkaException):
            return self.admin(number).list_topics(timeout=1).brokers.keys() >= self._processes.keys()

    def _address(self, number, listener):
        return f"{LOOPBACK}:{self._ports[number, listener]}"

    def _advertised(self, number, listener):
        return f"{LOOPBACK}:{self.proxies[number].port}" if listener == "PROXIED" else self._address(number, listener)

    def _run(self, number, *arguments):
        with self.log(number).open("ab") as output:
            # In a session of its own, Linux gives a broker as much processor time as each service.
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "start_new_session": True}
            return subprocess.Popen([*self._java, *arguments], cwd=self._folder, env=self._environment, **streams)

    def _format(self):
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for number in self.numbers:
            file = self._folder / f"{number}.properties"
            file.write_text("".join(f"{key}={_escaped(value)}\n" for key, value in self._settings_of(number).items()))
            arguments = "kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", file.name
            self._processes[number] = self._run(number, *arguments)
        for number in self.numbers:
            assert self._processes[number].wait() == 0, logs.tail(self.log(number))
            del self._processes[number]

    def _settings_of(self, number):
        replicas = min(len(self.numbers), 3)
        listeners = [f"{name}://{self._address(number, name)}" for name in self._protocols]
        protocols = ["CONTROLLER:PLAINTEXT", "PROXIED:PLAINTEXT", *(f"{name}:{name}" for name in PROTOCOLS)]
        values = _QUICK | {
            "node.id": number,
            "process.roles": "broker,controller",
            "log.dirs": f"data-{number}",
            "listeners": ",".join([*listeners, f"CONTROLLER://{self._address(number, 'CONTROLLER')}"]),
            "advertised.listeners": ",".join(f"{name}://{self._advertised(number, name)}" for name in self._protocols),
            "listener.security.protocol.map": ",".join(protocols),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{n}@{self._address(n, 'CONTROLLER')}" for n in self.numbers),
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": min(replicas, 2),
            "min.insync.replicas": min(replicas, 2),
        }
        return values | (self._security_settings() if self._secured else {}) | self._properties

    def _security_settings(self):
        module = "org.apache.kafka.common.security.{}.{}LoginModule required {};".format
        values = {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": self._identity.key.read_text(),
            "ssl.keystore.certificate.chain": self._identity.certificate.read_text(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": self.authority.file.read_text(),
            "ssl.client.auth": "required",
            "listener.name.sasl_ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        }
        for listener in ("listener.name.sasl_plaintext", "listener.name.sasl_ssl"):
            users = f"user_{USER}={jaas_text(PASSWORD)}"
            values[f"{listener}.plain.sasl.jaas.config"] = module("plain", "Plain", users)
            for bits in (256, 512):
                values[f"{listener}.scram-sha-{bits}.sasl.jaas.config"] = module("scram", "Scram", "")
        return values

    def _admit_user(self):
        """With the rights that docs/kafka.md lists."""
        admin = self.admin()
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            credential = UserScramCredentialUpsertion(USER, ScramCredentialInfo(mechanism, 4096), PASSWORD.encode())
            admin.alter_user_scram_credentials([credential])[USER].result(30)

        def right(kind, name, pattern, operation):
            return AclBinding(kind, name, pattern, f"User:{USER}", "*", operation, AclPermissionType.ALLOW)

        kinds = ResourceType.TOPIC, ResourceType.GROUP, ResourceType.TRANSACTIONAL_ID
        rights = [right(kind, PREFIX, ResourcePatternType.PREFIXED, AclOperation.ALL) for kind in kinds]
        rights.append(
            right(ResourceType.BROKER, "kafka-cluster", ResourcePatternType.LITERAL, AclOperation.DESCRIBE_CONFIGS)
        )
        for answer in admin.create_acls(rights).values():
            answer.result(30)


def _escaped(value):
    return str(value).encode("unicode_escape").decode().replace("\\xe9", "\\u00e9")


def jaas_text(text):
    return '"' + text.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})) + '"'
