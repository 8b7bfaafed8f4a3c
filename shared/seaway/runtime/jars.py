"""The jars that `jars.lock` pins, fetched from a Maven repository on first use."""

from pathlib import Path

from seaway.runtime.downloads import Download, fetch
from seaway.settings import Settings

LOCK_FILE = Path(__file__).with_name("jars.lock")


def kafka_jars(settings: Settings) -> list[Path]:
    """The broker's class path."""
    return pinned_jars(settings, "kafka", "Apache Kafka")


def driver_jars(settings: Settings, database: str) -> list[Path]:
    """Empty unless the lock has a JDBC driver for that database."""
    return pinned_jars(settings, f"jdbc-{database}", f"the JDBC driver for {database}")


def minicluster_jars(settings: Settings) -> list[Path]:
    """Hadoop's servers, for tests. Its client comes with pyspark."""
    return pinned_jars(settings, "hadoop-minicluster", "Hadoop's minicluster")


def pinned_jars(settings: Settings, wanted_set: str, title: str, lock: Path | None = None) -> list[Path]:
    folder = settings.downloads / "jars"
    downloads = []
    for line in (lock or LOCK_FILE).read_text().splitlines():
        if line.startswith(f"{wanted_set} "):
            _, coordinates, size, sha256 = line.split()
            group, artifact, version, *classifier = coordinates.split(":")
            name = "-".join([artifact, version, *classifier]) + ".jar"
            url = "/".join([settings.maven_mirror.rstrip("/"), *group.split("."), artifact, version, name])
            downloads.append(Download(url, folder / name, int(size), sha256))
    fetch(downloads, folder, title, "SEAWAY_MAVEN_MIRROR")
    return [download.path for download in downloads]
