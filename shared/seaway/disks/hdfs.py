"""HDFS, through Hadoop's own client in a JVM that each process starts once. Contents pass through temporary files."""

import contextlib
import errno
import io
import os
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Literal

from seaway.disks.base import AnyPath, Listed
from seaway.disks.remote import RemoteDisk, missing
from seaway.errors import BadInput, Transient
from seaway.secrets import resolve
from seaway.settings import Settings

LOGIN_OPTIONS = ("user", "site_files", "kerberos_principal", "kerberos_keytab")
# The caller tries again, and says meanwhile what is wrong.
_IMPATIENT = {
    "ipc.client.connect.max.retries": "1",
    "ipc.client.connect.max.retries.on.timeouts": "1",
    "ipc.client.rpc-timeout.ms": "60000",
}
_BLOCK_BYTES = 4 << 20
_ERRORS = {
    "FileNotFoundException": errno.ENOENT,
    "AccessControlException": errno.EACCES,
    "FileAlreadyExistsException": errno.EEXIST,
    "ParentNotDirectoryException": errno.ENOTDIR,
    "PathIsNotEmptyDirectoryException": errno.ENOTEMPTY,
}
_lock = threading.Lock()
_sessions: dict[tuple[object, ...], tuple[Any, Any]] = {}  # By process and login: the JVM, and its file system.


class HdfsDisk(RemoteDisk):
    """`options` are the `LOGIN_OPTIONS` and Hadoop's own keys, and may be references."""

    def __init__(self, server: str, options: Mapping[str, str], settings: Settings) -> None:
        self.origin, self._options, self._settings = server.rstrip("/"), options, settings

    def kind(self, path: AnyPath) -> Literal["file", "folder"] | None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), self._hdfs(path) as (_, files, at):
            return "folder" if files.getFileStatus(at).isDirectory() else "file"
        return None

    def status(self, file: AnyPath) -> Listed:
        with self._hdfs(file) as (_, files, at):
            return _listed(files.getFileStatus(at))

    def names_in(self, folder: AnyPath) -> list[str]:
        with contextlib.suppress(FileNotFoundError), self._hdfs(folder) as (_, files, at):
            return [entry.getPath().getName() for entry in files.listStatus(at)]
        return []

    def everything_under(self, folder: AnyPath) -> list[Listed]:
        with self._hdfs(folder) as (_, files, at):
            entries, found = files.listFiles(at, True), []
            while entries.hasNext():
                found.append(_listed(entries.next()))
        return [file for file in found if not file.path.endswith("._COPYING_")]

    def open(self, file: AnyPath) -> BinaryIO:
        return io.BufferedReader(_Reader(self, self.status(file)), _BLOCK_BYTES)

    def read_into(self, file: str, start: int, buffer: memoryview) -> None:
        with tempfile.NamedTemporaryFile() as spool, self._hdfs(file) as (jvm, files, at):
            with contextlib.closing(files.open(at)) as stream:
                stream.seek(start)
                channels = jvm.java.java.nio.channels.Channels
                with contextlib.closing(jvm.java.java.io.FileOutputStream(spool.name)) as out:
                    copied = out.getChannel().transferFrom(channels.newChannel(stream), 0, len(buffer))
            if copied != len(buffer) or spool.readinto(buffer) != len(buffer):
                raise OSError(errno.EIO, "The file has become shorter", file)

    def upload(self, local: Path, file: AnyPath) -> None:
        with self._hdfs(file) as (jvm, files, at), contextlib.closing(files.create(at)) as stream:
            with contextlib.closing(jvm.java.java.io.FileInputStream(str(local))) as contents:
                contents.transferTo(stream)
            stream.hsync()

    def write(self, file: AnyPath, contents: bytes, may_replace: bool = True) -> None:
        with self.create(draft := Path(file).with_name(f".{uuid.uuid4().hex}")) as stream:
            stream.write(contents)
        try:
            self._rename(draft, file, "OVERWRITE" if may_replace else "NONE")
        except FileExistsError:
            self.remove(draft)
            raise

    def rename(self, old: AnyPath, new: AnyPath) -> None:
        with self._hdfs(Path(new).parent) as (_, files, folder):
            files.mkdirs(folder)
        self._rename(old, new, "OVERWRITE")

    def remove(self, file: AnyPath) -> None:
        with self._hdfs(file) as (_, files, at):
            files.delete(at, False)

    def remove_empty(self, folder: AnyPath) -> None:
        self.remove(folder)

    def remove_tree(self, folder: AnyPath) -> None:
        with self._hdfs(folder) as (_, files, at):
            files.delete(at, True)

    def check_writable(self, folder: Path) -> None:
        nearest = folder
        try:
            nearest = next(path for path in (folder, *folder.parents) if self.kind(path))
            with self._hdfs(nearest) as (jvm, files, at):
                files.access(at, jvm.hadoop.fs.permission.FsAction.WRITE)
            if self.kind(nearest) == "folder":
                return
        except PermissionError:
            pass
        raise BadInput(
            f"{self.url(nearest)} is not a folder that Seaway may write to.", "Set remote_user, or grant it."
        )

    def _rename(self, old: AnyPath, new: AnyPath, mode: str) -> None:
        with self._hdfs(old) as (jvm, files, at):
            modes = jvm.array(jvm.hadoop.fs.Options.Rename, [jvm.hadoop.fs.Options.Rename.valueOf(mode)])
            files.rename(at, self._path(jvm, new), modes)

    def _path(self, jvm: Any, path: AnyPath) -> Any:
        return jvm.hadoop.fs.Path(self.url(Path(path)))

    @contextlib.contextmanager
    def _hdfs(self, path: AnyPath) -> Iterator[tuple[Any, Any, Any]]:
        from py4j.protocol import Py4JError, Py4JJavaError

        key = os.getpid(), self.origin, *self._options.items()
        try:
            try:
                with _lock:
                    if key not in _sessions:
                        _sessions[key] = _start_session(self.origin, self._options, self._settings)
                    jvm, files = _sessions[key]
                yield jvm, files, self._path(jvm, path)
            except Py4JJavaError as error:
                text = _first_line(error)
                code = next((code for name, code in _ERRORS.items() if name in text.partition(":")[0]), errno.EIO)
                raise (missing(path) if code == errno.ENOENT else OSError(code, text, str(path))) from None
        except Py4JError as error:
            if session := _sessions.pop(key, None):
                session[0].close()
            raise OSError(errno.EIO, "Hadoop's client has ended, and is started again") from error


class _Reader(io.RawIOBase):
    def __init__(self, disk: HdfsDisk, file: Listed) -> None:
        self._disk, self._file, self._place = disk, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = (0, self._place, self._file.size)[whence] + offset
        return self._place

    def readinto(self, buffer: Any) -> int:
        if count := max(min(len(buffer), self._file.size - self._place), 0):
            self._disk.read_into(self._file.path, self._place, memoryview(buffer)[:count])
        self._place += count
        return count

    def readall(self) -> bytes:
        self.readinto(rest := bytearray(max(self._file.size - self._place, 0)))
        return bytes(rest)


def _start_session(url: str, options: Mapping[str, str], settings: Settings) -> tuple[Any, Any]:
    from py4j.protocol import Py4JJavaError

    from seaway.disks.hadoop_jvm import HadoopJvm

    with contextlib.ExitStack() as on_failure:
        jvm = on_failure.enter_context(contextlib.closing(HadoopJvm(settings)))
        try:
            files = _log_in(jvm, url, options, settings)
        except Py4JJavaError as error:  # Only a JVM that still runs can say why.
            raise OSError(errno.EIO, _first_line(error)) from None
        on_failure.pop_all()
    return jvm, files


def _log_in(jvm: Any, url: str, given: Mapping[str, str], settings: Settings) -> Any:
    """Returns Hadoop's file system."""
    options = {name: resolve(value, settings) for name, value in given.items()}
    configuration = jvm.hadoop.conf.Configuration()
    for file in filter(None, options.get("site_files", "").split(",")):
        if not Path(file.strip()).is_file():  # Hadoop would pass over it.
            raise Transient(f"The site file {file} does not exist.")
        configuration.addResource(jvm.hadoop.fs.Path(file.strip()))
    for name, value in (_IMPATIENT | options).items():
        if name not in LOGIN_OPTIONS:
            configuration.set(name, value)
    if "user" in options:
        jvm.java.System.setProperty("HADOOP_USER_NAME", options["user"])
    if "kerberos_principal" in options:
        configuration.set("hadoop.security.authentication", "kerberos")
        users = jvm.hadoop.security.UserGroupInformation
        users.setConfiguration(configuration)
        users.loginUserFromKeytab(options["kerberos_principal"], options["kerberos_keytab"])
    return jvm.hadoop.fs.Path(f"{url}/").getFileSystem(configuration)


def _first_line(error: Any) -> str:
    return str(error.java_exception.toString()).partition("\n")[0]


def _listed(status: Any) -> Listed:
    return Listed(status.getPath().toUri().getPath(), status.getLen(), status.getModificationTime() * 10**6)
