"""A PostgreSQL server from conda-forge, as a child process."""

import os
import pwd
import signal
import stat
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from seaway.errors import NeedsOperator
from seaway.runtime import conda
from seaway.runtime.ports import LOOPBACK
from seaway.settings import Settings

# For root, whose own cache is closed to the server's account. Unlike /tmp, only root can put a program here.
_SYSTEM_DOWNLOADS = Path("/var/cache/seaway")

# Wakes on a line from its parent, or on the end of input that the parent's death brings.
_JANITOR = 'read -r line; "$1" stop --pgdata="$2/data" --mode=immediate; rm -rf "$2"'

_STOP_TIMEOUT_S = 10


def programs(settings: Settings, version: str) -> Path:
    """The folder of PostgreSQL's programs, fetched on first use."""
    if os.geteuid() != 0:
        return conda.install("postgresql", version, settings.downloads, settings.conda_mirror) / "bin"
    downloads = settings.downloads if _is_open_to_all(settings.downloads / "conda") else _SYSTEM_DOWNLOADS
    umask = os.umask(0o022)
    try:
        return conda.install("postgresql", version, downloads, settings.conda_mirror) / "bin"
    finally:
        os.umask(umask)


def _is_open_to_all(folder: Path) -> bool:
    folder = folder.resolve()
    return all(step.stat().st_mode & stat.S_IXOTH for step in (folder, *folder.parents) if step.exists())


def _account() -> tuple[int, int] | None:
    """The user and group to switch to, since PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        raise NeedsOperator(
            "PostgreSQL does not run as root, and there is no user `nobody`.", "Run this as another user."
        ) from None
    return nobody.pw_uid, nobody.pw_gid


class NativeServer:
    def __init__(self, settings: Settings, version: str, port: int, password: str, initdb_options: list[str]) -> None:
        self._settings = settings
        self._version = version
        self._port = port
        self._password = password
        self._initdb_options = initdb_options
        self._account = _account()
        self._folder: Path | None = None
        self._log: IO[bytes] | None = None
        self._janitor: subprocess.Popen[bytes] | None = None
        self._postmaster: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        binaries = programs(self._settings, self._version)
        folder = self._folder or self._create(binaries)
        listen = "-h", LOOPBACK, "-p", str(self._port), "--unix-socket-directories="
        self._postmaster = self._spawn([binaries / "postgres", "-D", folder / "data", *listen])

    def is_running(self) -> bool:
        return self._postmaster is not None and self._postmaster.poll() is None

    def stop(self, immediate: bool) -> None:
        assert self._postmaster
        if not immediate:
            self._postmaster.send_signal(signal.SIGINT)
            # A clean stop waits for replication clients, which may never answer.
            with suppress(subprocess.TimeoutExpired):
                self._postmaster.wait(_STOP_TIMEOUT_S)
        self._postmaster.send_signal(signal.SIGQUIT)
        self._postmaster.wait()

    def remove(self) -> None:
        if self._janitor:
            self._janitor.communicate(b"\n")
        if self._log:
            self._log.close()
        self._folder = self._janitor = self._log = None

    def log_tail(self) -> str:
        if not self._log:
            return ""
        size = os.fstat(self._log.fileno()).st_size
        text = os.pread(self._log.fileno(), 4000, max(0, size - 4000)).decode(errors="replace")
        return "\n".join(text.splitlines()[-15:])

    def _create(self, binaries: Path) -> Path:
        is_reachable = not self._account or _is_open_to_all(Path(tempfile.gettempdir()))
        folder = Path(tempfile.mkdtemp(prefix="seaway-postgres-", dir=None if is_reachable else "/tmp"))
        # Opened before the folder changes hands: root must not follow a path that another user controls.
        self._log = (folder / "server.log").open("a+b")
        if self._account:
            os.chown(folder, *self._account)
        self._janitor = self._spawn(["/bin/sh", "-c", _JANITOR, "sh", binaries / "pg_ctl", folder], subprocess.PIPE)

        try:
            self._initdb(binaries, folder / "data")
        except BaseException:
            self.remove()
            raise
        self._folder = folder
        return folder

    def _initdb(self, binaries: Path, data: Path) -> None:
        options = "--username=postgres", "--pwfile=/dev/stdin", *self._initdb_options
        reader, writer = os.pipe()
        os.write(writer, f"{self._password}\n".encode())
        os.close(writer)
        try:
            if self._account:
                with suppress(OSError):  # Linux checks a pipe's owner when it is opened by name.
                    os.fchown(reader, *self._account)
            initdb = self._spawn([binaries / "initdb", "-D", data, *options], reader)
        finally:
            os.close(reader)
        try:
            initdb.wait()
        finally:
            initdb.terminate()
            initdb.wait()
        if initdb.returncode:
            raise NeedsOperator(
                f"PostgreSQL could not create its data. Its log ends:\n{self.log_tail()}\n",
                "Remove that cause and try again.",
            )

    def _spawn(self, command: list[str | Path], stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        switch: dict[str, Any] = {}
        if self._account:
            switch = {"user": self._account[0], "group": self._account[1], "extra_groups": []}
        return subprocess.Popen(
            command,
            cwd="/",
            env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
            stdin=stdin,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,  # Out of the reach of Ctrl-C, so that the caller decides what stops first.
            **switch,
        )
