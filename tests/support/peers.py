"""The jars of other implementations, which tests and benchmarks compare Seaway with."""

from pathlib import Path

from seaway.runtime.jars import pinned_jars
from seaway.settings import Settings


def peer_jars(name):
    return pinned_jars(Settings.load(), name, name, Path(__file__).with_name("peers.lock"))
