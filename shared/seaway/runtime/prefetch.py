"""Fetches the local cluster's broker, for a machine that will have no network."""

from seaway.runtime.jars import kafka_jars
from seaway.settings import Settings

if __name__ == "__main__":
    kafka_jars(Settings.load())
