"""A PostgreSQL server in Docker, through testcontainers."""

import shlex
import shutil
from typing import Any

from seaway.errors import NeedsOperator
from seaway.runtime.ports import LOOPBACK

_STOP_TIMEOUT_S = 10


def is_available() -> bool:
    """True if testcontainers is installed and a Docker daemon answers whose ports are on this machine's loopback."""
    if not shutil.which("docker"):
        return False
    try:
        from testcontainers.core.docker_client import DockerClient

        docker = DockerClient(timeout=5)
        try:
            return bool(docker.client.ping()) and docker.host() in ("localhost", LOOPBACK)
        finally:
            docker.client.close()
    except Exception:  # Docker's client raises its own errors and those of each transport.
        return False


class DockerServer:
    """If this process is killed, testcontainers' reaper removes the container."""

    def __init__(self, version: str, port: int, password: str, initdb_options: list[str]) -> None:
        self._image = f"postgres:{version}"
        self._port = port
        self._environment = {"POSTGRES_PASSWORD": password, "POSTGRES_INITDB_ARGS": shlex.join(initdb_options)}
        self._owner: Any = None
        self._container: Any = None

    def start(self) -> None:
        from testcontainers.core.container import DockerContainer

        try:
            if self._container:
                self._container.start()
                return
            self._owner = DockerContainer(self._image, env=self._environment, shm_size="512m")
            # A fixed port, since Docker would pick another at each start.
            self._owner.ports["5432/tcp"] = (LOOPBACK, self._port)
            self._container = self._owner.start().get_wrapped_container()
        except Exception as error:
            raise NeedsOperator(
                f"Docker could not run {self._image}: {error}.",
                "Remove that cause, or stop Docker: the server then comes from conda-forge.",
            ) from error

    def is_running(self) -> bool:
        if not self._container:
            return False
        self._container.reload()
        return self._container.status in ("created", "running")

    def stop(self, immediate: bool) -> None:
        if immediate:
            self._container.kill("SIGQUIT")
        else:
            self._container.stop(timeout=_STOP_TIMEOUT_S)
        self._container.wait()

    def remove(self) -> None:
        if self._owner:
            self._owner.stop()
        self._owner = self._container = None

    def log_tail(self) -> str:
        return str(self._container.logs(tail=15).decode(errors="replace")) if self._container else ""
