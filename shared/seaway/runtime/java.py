"""Finding a Java that both Kafka and Spark run on."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from seaway.runtime import conda
from seaway.settings import Settings

_SUPPORTED = ("17", "21")
_OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")


def java_home(settings: Settings) -> Path:
    """The first Java 17 or 21 in JAVA_HOME or on the PATH, else one fetched from conda-forge."""
    for program in _candidates():
        if home := _home_if_supported(program):
            return home
    return conda.install("openjdk", _SUPPORTED[0], settings.downloads, settings.conda_mirror) / "lib" / "jvm"


def environment_without_options() -> dict[str, str]:
    """Options meant for other programs could open a JMX port or name a second garbage collector."""
    return {name: "" for name in _OPTION_VARIABLES if name in os.environ}


def _candidates() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home, "bin", "java")
    for folder in os.get_exec_path():
        yield Path(folder, "java")


def _home_if_supported(program: Path) -> Path | None:
    # Asks the program, since it may be a version manager's shim or a stub with no Java behind it.
    try:
        answer = subprocess.run(
            [program, "-XshowSettings:properties", "-version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    properties = dict(re.findall(r"^\s*(java\.[\w.]+) = (.*)$", answer.stderr, re.MULTILINE))
    if properties.get("java.specification.version") in _SUPPORTED and "java.home" in properties:
        return Path(properties["java.home"])
    return None
