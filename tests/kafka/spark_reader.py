"""A program that reads a topic through Spark's Kafka source, and prints its plans as well."""

import sys

from seaway.bus.security import security_of
from seaway.settings import Settings
from seaway_worker.engine.kafka_options import security_options
from seaway_worker.engine.session import Spark


def main(topic):
    settings = Settings.load()
    spark = Spark(settings)
    session = spark.session
    options = security_options(security_of(settings), spark.sealer) | {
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
