import contextlib

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from seaway.bus.clients import new_consumer


def records(settings, *topics):
    """Every value that these topics hold now; without any, every value of the cluster."""
    with contextlib.closing(new_consumer(settings, {"fetch.wait.max.ms": 10})) as consumer:
        known = consumer.list_topics(timeout=10).topics
        names = topics or [name for name in known if name.startswith(f"{settings.cluster}.")]
        unread = {(name, number) for name in names for number in known[name].partitions}
        consumer.assign([TopicPartition(*partition, OFFSET_BEGINNING) for partition in unread])
        values = []
        while unread:
            message = consumer.poll(30)
            assert message is not None
            if message.error():
                unread.discard((message.topic(), message.partition()))
            elif message.value():
                values.append(message.value())
        return values
