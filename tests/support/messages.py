"""Writes and reads a user's topics, as another program would."""

import contextlib
import uuid

from confluent_kafka import Consumer, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from tests.support.waiting import wait_for


class Topics:
    """One test's topics. Each name starts with `prefix`."""

    def __init__(self, servers):
        self.servers, self.prefix = servers, f"t{uuid.uuid4().hex[:8]}"
        self._config = {"bootstrap.servers": servers, "log_level": 0, "enable.metrics.push": False}
        self.admin = AdminClient(self._config)

    def create(self, name="topic", partitions=1, **config):
        topic = f"{self.prefix}.{name}"
        self.admin.create_topics([NewTopic(topic, partitions, 1, config=config)])[topic].result(30)
        wait_for(lambda: len(self.partitions(topic)) == partitions)
        return topic

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result(30)
        wait_for(lambda: len(self.partitions(topic)) == partitions)

    def names(self):
        return sorted(name for name in self.admin.list_topics(timeout=30).topics if name.startswith(self.prefix))

    def id_of(self, topic):
        return str(self.admin.describe_topics(TopicCollection([topic]))[topic].result(30).topic_id)

    def send(self, topic, *values, **fields):
        self.send_each(((topic, value) for value in values), **fields)

    def send_each(self, messages, **fields):
        """A message is its topic, its value, and perhaps its key."""
        producer = Producer(self._config | {"enable.idempotence": True})
        for message in messages:
            producer.produce(*message, **fields)
        assert producer.flush(30) == 0

    def read(self, topic, isolation="read_committed"):
        """All that is there now, by partition and offset."""
        config = {"group.id": "reader", "enable.partition.eof": True, "isolation.level": isolation}
        with contextlib.closing(Consumer(self._config | config | {"fetch.wait.max.ms": 10})) as consumer:
            left, found = set(self.partitions(topic)), []
            consumer.assign([TopicPartition(topic, number, -2) for number in left])
            while left:
                message = consumer.poll(60)
                assert message is not None
                if message.error():
                    left.discard(message.partition())
                else:
                    found.append(message)
        return sorted(found, key=lambda message: (message.partition(), message.offset()))

    def values(self, topic):
        return [message.value() for message in self.read(topic)]

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return [number for number, partition in found.partitions.items() if partition.leader >= 0] if found else []
