"""Hosts machines in a faust app, which brings group membership and the input streams.

faust's Tables are not used: they lose updates when an instance is killed or frozen.
"""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import faust

from seaway.bus.clients import SILENT_BROKER_S
from seaway.bus.publisher import Publisher
from seaway.bus.security import Security, security_of
from seaway.control.consumer import leave_group_on_stop, rest_between_fetches
from seaway.control.machine import Machine
from seaway.control.partition import Input, Partition, Perform
from seaway.process import announce_ready, crash
from seaway.settings import Settings


def serve(name: str, settings: Settings, machines: Sequence[Machine[Any]], perform: Perform | None = None) -> None:
    for noisy in ("aiokafka", "faust"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    asyncio.run(_Host(name, settings, machines, perform).run())


def credentials(security: Security) -> faust.SASLCredentials | faust.SSLCredentials | None:
    context = security.tls.context() if security.tls else None
    if login := security.login:
        return faust.SASLCredentials(
            mechanism=login.mechanism, username=login.username, password=login.password, ssl_context=context
        )
    return faust.SSLCredentials(context) if context else None


class _Host:
    def __init__(
        self, name: str, settings: Settings, machines: Sequence[Machine[Any]], perform: Perform | None
    ) -> None:
        self._name, self._settings, self._perform = name, settings, perform
        self._machines = {machine.inbox.of(settings): machine for machine in machines}
        self._publisher = Publisher(settings)
        self._partitions: dict[tuple[str, int], Partition] = {}
        self._generation = -1
        self._assigned = asyncio.Event()

    async def run(self) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * self._settings.partitions + 4))
        app = self._app()
        app.boot_strategy.enable_kafka_producer = app.boot_strategy.enable_sensors = False  # It only consumes.
        for topic in self._machines:
            app.agent(app.topic(topic, key_type=bytes, value_type=bytes), name=topic)(self._consume)
        app.on_partitions_assigned.connect(self._on_assigned)
        await app.start()
        leave_group_on_stop(app)
        rest_between_fetches(app)
        await self._assigned.wait()
        for partition in list(self._partitions.values()):
            await partition.loaded.wait()
        announce_ready()
        await app.wait_until_stopped()
        raise RuntimeError("faust stopped") from app._crash_reason

    def _app(self) -> Any:
        instance, folder = self._settings.instance, self._settings.home / "faust" / self._name
        folder.mkdir(parents=True, exist_ok=True)  # faust insists on one, and leaves it empty.
        return faust.App(
            f"{self._settings.cluster}.{self._name}",
            broker=[f"kafka://{server.strip()}" for server in self._settings.bootstrap_servers().split(",")],
            broker_credentials=credentials(security_of(self._settings)),
            broker_request_timeout=SILENT_BROKER_S if self._settings.kafka else None,
            datadir=folder,
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            broker_session_timeout=6,
            broker_heartbeat_interval=2,
            consumer_auto_offset_reset="earliest",
            # A restarted instance takes its partitions back without waiting for the session to end.
            consumer_group_instance_id=f"{self._name}-{instance}" if instance else None,
            # Unacknowledged input is handled again by the next owner, which knows what was stored.
            stream_wait_empty=False,
            stream_recovery_delay=0,
        )

    async def _on_assigned(self, app: Any, assigned: set[Any], **_: Any) -> None:
        wanted = {(tp.topic, tp.partition) for tp in assigned if tp.topic in self._machines}
        # After a missed generation, another instance may have owned any partition in between.
        unbroken = app.consumer_generation_id == self._generation + 1
        self._generation = app.consumer_generation_id
        for key in list(self._partitions):
            if key not in wanted or not unbroken:
                self._partitions.pop(key).close()
        for topic, number in wanted - self._partitions.keys():
            self._partitions[topic, number] = Partition(
                self._settings, self._machines[topic], self._perform, self._publisher, number
            )
        self._assigned.set()

    async def _consume(self, stream: Any) -> None:
        try:
            async for event in stream.noack().events():
                message = event.message
                await self._assigned.wait()
                if partition := self._partitions.get((message.topic, message.partition)):
                    key = (message.key or b"").decode(errors="replace")
                    partition.inputs.put_nowait(Input(key, message.value, message.offset, event.ack))
        except Exception:
            crash()
