"""PyIceberg's Hive and REST catalogs, with Seaway's disks, with timeouts, and with locks that outlast no crash."""

import functools
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from hive_metastore.ThriftHiveMetastore import Client
from hive_metastore.ttypes import (
    InvalidOperationException,
    MetaException,
    NoSuchLockException,
    ShowLocksRequest,
    UnlockRequest,
)
from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import CommitFailedException

from seaway.connectors.hive.thrift_client import connected
from seaway.connectors.iceberg.catalogs.file_io import DiskIO
from seaway.settings import Settings

_TIMEOUTS_S = 10, 120


class Rest(RestCatalog):
    def __init__(self, properties: Mapping[str, str], settings: Settings) -> None:
        self._settings = settings
        # Nothing that a job or a server says may name code to load.
        super().__init__("rest", **{name: value for name, value in properties.items() if not name.endswith("impl")})

    def _load_file_io(self, properties: Any = None, location: str | None = None) -> DiskIO:
        return DiskIO(self.properties | dict(properties or {}), self._settings)

    def _create_session(self) -> Any:
        session: Any = super()._create_session()
        session.request = functools.partial(session.request, timeout=_TIMEOUTS_S)
        return session


class Hive(HiveCatalog):
    """`agent` marks its locks."""

    def __init__(self, properties: Mapping[str, str], settings: Settings, agent: str) -> None:
        self._settings = settings
        super().__init__("hive", **({"hive.hive2-compatible": "true"} | dict(properties)))
        user = properties.get("user") or properties.get("ugi", "").partition(":")[0]
        client = functools.partial(_Client, agent)
        self._client = _Reopened(lambda: connected(properties["uri"], user, client))  # type: ignore[assignment]

    def _load_file_io(self, properties: Any = None, location: str | None = None) -> DiskIO:
        return DiskIO(self.properties, self._settings)


class _Reopened:
    def __init__(self, connect: Callable[[], AbstractContextManager[Any]]) -> None:
        self._connect = connect

    def __enter__(self) -> Any:
        self._open = self._connect()
        return self._open.__enter__()

    def __exit__(self, *error: Any) -> Any:
        return self._open.__exit__(*error)


class _Client(Client):  # type: ignore[misc]
    """Frees the lock of a killed predecessor. If that is only frozen, the server refuses its late write."""

    def __init__(self, agent: str, protocol: Any) -> None:
        super().__init__(protocol)
        self._agent = agent

    def lock(self, rqst: Any) -> Any:
        table, rqst.agentInfo = rqst.component[0], self._agent
        for held in self.show_locks(ShowLocksRequest(dbname=table.dbname, tablename=table.tablename)).locks or ():
            if held.agentInfo == self._agent:
                self.unlock(UnlockRequest(lockid=held.lockid))
        return super().lock(rqst)

    def unlock(self, rqst: Any) -> None:
        try:
            super().unlock(rqst)
        except NoSuchLockException:
            return

    def alter_table_with_environment_context(
        self, dbname: str, tbl_name: str, new_tbl: Any, environment_context: Any
    ) -> None:
        environment_context.properties |= {
            "expected_parameter_key": "metadata_location",
            "expected_parameter_value": new_tbl.parameters["previous_metadata_location"],
        }
        alter = functools.partial(super().alter_table_with_environment_context, dbname, tbl_name)
        try:
            try:
                alter(new_tbl, environment_context)
            except InvalidOperationException:
                # Hive compares columns by their places. Iceberg's readers never look at its list of them.
                new_tbl.sd.cols = self.get_table(dbname, tbl_name).sd.cols
                alter(new_tbl, environment_context)
        except MetaException as error:
            if "has been modified" in str(error.message):
                raise CommitFailedException from None
            raise
