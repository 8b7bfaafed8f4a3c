"""Submits a job with nothing but a Kafka client: python examples/producer.py BROKERS"""

import json
import sys
import uuid

from confluent_kafka import Consumer, Producer, TopicPartition

JOB = {
    "source": [{"plugin_name": "FakeSource", "row.num": 3, "schema": {"fields": {"id": "int"}}}],
    "sink": [{"plugin_name": "Console"}],
}


def submit(brokers: str, name: str) -> None:
    # The reader takes its place at the end of the events first, so that it cannot miss the reply.
    events = Consumer({"bootstrap.servers": brokers, "group.id": "seaway.example", "enable.auto.commit": False})
    partitions = events.list_topics("seaway.events", timeout=30).topics["seaway.events"].partitions
    events.assign(events.offsets_for_times([TopicPartition("seaway.events", n, -1) for n in partitions], timeout=30))

    command = {"id": uuid.uuid4().hex, "type": "submit", "name": name, "job": JOB}
    producer = Producer({"bootstrap.servers": brokers, "partitioner": "murmur2_random"})
    producer.produce("seaway.commands", json.dumps(command), key=name)
    producer.flush(30)

    while message := events.poll(60):
        value = message.value() or b""
        # The reply to a JSON command is JSON. All other events are Avro.
        if value.startswith(b"{") and (reply := json.loads(value))["command_id"] == command["id"]:
            print(reply["type"], reply["job_id"] or reply["message"])
            return
    sys.exit("The coordinator did not answer.")


if __name__ == "__main__":
    submit(sys.argv[1], "from-a-producer")
