"""Fetches what a worker would at its first start, for an image or a machine that will have no network."""

from seaway.runtime.jars import spark_kafka_jars
from seaway.settings import Settings

if __name__ == "__main__":
    spark_kafka_jars(Settings.load())
