"""Questions and changes for a Hive Metastore."""

import contextlib
import copy
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hive_metastore import ttypes
from thrift.Thrift import TException

from seaway.connectors.hive.options import HiveAccess, split_name
from seaway.connectors.hive.tables import HiveTable, described, hive_type, partition_name, partition_values
from seaway.connectors.hive.thrift_client import connected
from seaway.errors import NeedsOperator, TableFault, did_you_mean
from seaway.formats.partitions import NULL
from seaway.model.tables import Column

_PARTITIONS_AT_ONCE = 500
_STATISTICS = ("COLUMN_STATS_ACCURATE", "numRows", "rawDataSize", "spark.sql.statistics.numRows")
_NO_STATISTICS = ttypes.EnvironmentContext(properties={"DO_NOT_UPDATE_STATS": "true"})


class Metastore:
    def __init__(self, access: HiveAccess) -> None:
        self._uri, self._user = access.uri, access.user

    def last_event(self) -> int:
        """It rises with every change, and is 0 on a server that records no events."""
        with self._client("its events") as client:
            return int(client.get_current_notificationEventId().eventId)

    def table(self, name: str) -> HiveTable:
        with self._client(name) as client:
            table, partitions = self._table(client, name), dict[str, Any]()
            keys = tuple(Column(name=key.name) for key in table.partitionKeys or ())
            names = client.get_partition_names(table.dbName, table.tableName, -1) if keys else []
            for start in range(0, len(names), _PARTITIONS_AT_ONCE):
                part = client.get_partitions_by_names(
                    table.dbName, table.tableName, names[start:][:_PARTITIONS_AT_ONCE]
                )
                partitions |= {partition_name(keys, [None if v == NULL else v for v in p.values]): p for p in part}
        return described(table, partitions)

    def known_table(self, name: str) -> HiveTable:
        """As `table`, from this process's memory while the metastore has not changed."""
        return _remembered(self._uri, self._user, name, event) if (event := self.last_event()) else self.table(name)

    def register(self, name: str, partitions: Collection[str]) -> None:
        """They have new files. Hive would answer a count from statistics that it still believes."""
        with self._client(name) as client:
            table = self._table(client, name)
            place = table.dbName, table.tableName
            if _forget_statistics(table):
                client.alter_table_with_environment_context(*place, table, _NO_STATISTICS)
            if not table.partitionKeys:
                return
            known = client.get_partitions_by_names(*place, list(partitions))
            for partition in filter(_forget_statistics, known):
                client.alter_partition_with_environment_context(*place, partition, _NO_STATISTICS)
            new = [_partition(table, n) for n in partitions if partition_values(n) not in [p.values for p in known]]
            if new:
                client.add_partitions_req(ttypes.AddPartitionsRequest(*place, new, ifNotExists=True, needResult=False))

    def add_columns(self, name: str, columns: Sequence[Column]) -> None:
        with self._client(name) as client:
            table = self._table(client, name)
            types = ("string" if column.unbounded else hive_type(column.data_type) for column in columns)
            table.sd.cols += [ttypes.FieldSchema(c.name.lower(), kind) for c, kind in zip(columns, types, strict=True)]
            # Spark would go on believing its own copy of the columns.
            table.parameters = {
                k: v for k, v in table.parameters.items() if not k.startswith("spark.sql.sources.schema")
            }
            client.alter_table_with_cascade(table.dbName, table.tableName, table, True)

    def _table(self, client: Any, name: str) -> Any:
        database, table = split_name(name)
        try:
            return client.get_table(database, table)
        except ttypes.NoSuchObjectException:
            fix = did_you_mean(table, client.get_all_tables(database)) + "Create it, or check the metastore."
            raise TableFault(f"The Hive table {database}.{table} does not exist.", fix) from None

    @contextlib.contextmanager
    def _client(self, about: str) -> Iterator[Any]:
        try:
            with connected(self._uri, self._user) as client:
                yield client
        except TException as error:
            raise NeedsOperator(
                f"The metastore refuses {about}: {str(error.message)[:300]}.", "Check its log."
            ) from None


@functools.lru_cache(maxsize=256)
def _remembered(uri: str, user: str, name: str, event: int) -> HiveTable:
    return Metastore(HiveAccess.model_validate({"metastore_uri": uri, "remote_user": user})).table(name)


def _forget_statistics(entity: Any) -> bool:
    had = (entity.parameters or {}).get("numRows", "-1") != "-1" or _STATISTICS[0] in (entity.parameters or {})
    entity.parameters = {key: value for key, value in (entity.parameters or {}).items() if key not in _STATISTICS}
    return had


def _partition(table: Any, name: str) -> Any:
    descriptor = copy.copy(table.sd)
    descriptor.location = f"{table.sd.location}/{name}"
    return ttypes.Partition(partition_values(name), table.dbName, table.tableName, sd=descriptor, parameters={})
