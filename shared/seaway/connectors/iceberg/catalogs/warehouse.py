"""A job's catalog, and the wording of what goes wrong in it."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from typing import Any

import requests
from pyiceberg import exceptions
from pyiceberg.table import Table
from thrift.Thrift import TException

from seaway.connectors.iceberg.catalogs.file_io import DiskIO
from seaway.connectors.iceberg.catalogs.hadoop import HadoopCatalog
from seaway.connectors.iceberg.options import CatalogOptions
from seaway.errors import NeedsOperator, TableFault, Transient
from seaway.secrets import resolve_within
from seaway.settings import Settings

Name = tuple[str, ...]
_PASSING = (exceptions.ServerError, exceptions.ServiceUnavailableError, exceptions.CommitStateUnknownException)
_DENIED = (exceptions.UnauthorizedError, exceptions.ForbiddenError, exceptions.OAuthError)
logging.getLogger("pyiceberg").setLevel(logging.ERROR)


class Warehouse:
    def __init__(self, options: CatalogOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings
        self._local = threading.local()  # A catalog's client serves one thread.

    def catalog(self, agent: str = "") -> Any:
        known = vars(self._local)
        if agent not in known:
            options, settings = self._options, self._settings
            given = options.hadoop | options.login | options.catalog
            properties = {name: resolve_within(value, settings) for name, value in given.items()}
            if options.kind == "hadoop":
                known[agent] = HadoopCatalog(properties["warehouse"], DiskIO(properties, settings))
            else:
                from seaway.connectors.iceberg.catalogs.servers import Hive, Rest

                known[agent] = (
                    Hive(properties, settings, agent) if options.kind == "hive" else Rest(properties, settings)
                )
        return known[agent]

    def find(self, name: Name, agent: str = "") -> Table | None:
        with self.errors(name):
            try:
                table: Table = self.catalog(agent).load_table(name)
            except (exceptions.NoSuchIcebergTableError, exceptions.NoSuchPropertyException):
                raise TableFault(f"{'.'.join(name)} is not an Iceberg table.", "Use the Hive connector.") from None
            except (exceptions.NoSuchTableError, exceptions.NoSuchNamespaceError):
                return None
        return table

    def load(self, name: Name, agent: str = "") -> Table:
        if (table := self.find(name, agent)) is None:
            self.check_reachable(name)
            raise TableFault(f"The Iceberg table {'.'.join(name)} does not exist.", "Check its name and the catalog.")
        return table

    def check_reachable(self, name: Name) -> None:
        """A folder that is missing says nothing of its bucket."""
        if self._options.kind == "hadoop":
            with self.errors(name):
                self.io().new_input(self.catalog().location(name)).exists()

    def io(self) -> DiskIO:
        catalog = self.catalog()
        found: DiskIO = catalog._io if isinstance(catalog, HadoopCatalog) else catalog._load_file_io()
        return found

    @contextlib.contextmanager
    def errors(self, name: Name) -> Iterator[None]:
        about = f"the Iceberg table {'.'.join(name)}"
        try:
            yield
        except _DENIED:
            raise NeedsOperator(f"The catalog refuses access to {about}.", "Check the credentials.") from None
        except PermissionError as error:
            raise NeedsOperator(f"Seaway may not use {error.filename}, of {about}.", "Grant it access.") from None
        except (*_PASSING, requests.RequestException) as error:
            # Its text may hold a URL's secrets.
            raise Transient(
                f"{self._options.endpoint} failed on {about}: {type(error).__name__}.", "Check it."
            ) from None
        except OSError as error:
            raise Transient(f"A file of {about} cannot be used: {error}.", "If it lasts, check its storage.") from None
        except (exceptions.RESTError, TException) as error:
            raise NeedsOperator(f"The catalog refuses {about}: {str(error)[:300]}.", "Check its log.") from None


def io_of(table: Table) -> DiskIO:
    assert isinstance(table.io, DiskIO)
    return table.io
