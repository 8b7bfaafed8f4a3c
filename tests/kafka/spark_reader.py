"""A program that reads a topic through Spark's Kafka source, and prints its plans as well."""

import sys
from pathlib import Path

from seaway.bus.security import security_of
from seaway.settings import Settings
from seaway_worker.kafka_options import security_options
from seaway_worker.spark import Spark


def main(topic, folder):
    settings = Settings.load()
    session = Spark(settings).session
    options = security_options(security_of(settings), Path(folder)) | {
        "kafka.bootstrap.servers": settings.kafka,
        "groupIdPrefix": settings.cluster,
        "subscribe": topic,
        "startingOffsets": "earliest",
    }
    values = session.readStream.format("kafka").options(**options).load().selectExpr("string(value)")
    values.explain(extended=True)
    query = values.writeStream.format("memory").queryName("received").trigger(availableNow=True).start()
    query.awaitTermination()
    query.explain(extended=True)
    print("Read:", [row.value for row in session.table("received").collect()])


if __name__ == "__main__":
    main(*sys.argv[1:])
