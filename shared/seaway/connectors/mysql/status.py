"""What a server says of itself, and of the account that is logged in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from seaway.connectors.mysql import sql
from seaway.errors import BadInput

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

_PRODUCTS = {"mysql": "MySQL", "mariadb": "MariaDB"}


def check_version(connection: Connection, role: str, oldest: Mapping[str, tuple[int, ...]]) -> None:
    """`oldest` is by flavour."""
    if connection.version < oldest[connection.flavour]:
        found, needed = (".".join(map(str, version)) for version in (connection.version, oldest[connection.flavour]))
        raise BadInput(f"The {role} runs {_PRODUCTS[connection.flavour]} {found}.", f"Upgrade it to {needed} or later.")


def server_mark(connection: Connection) -> str:
    """Equal on the same server, by whatever address it is reached. A table's mark is `<this>/<its id>`."""
    return "/".join(map(str, connection.row("SELECT @@hostname, @@port, @@datadir, @@server_id")))


def variables(connection: Connection, names: Iterable[str]) -> dict[str, str]:
    """Those of them that this server has."""
    return dict(connection.rows(f"SHOW GLOBAL VARIABLES WHERE variable_name IN ({sql.literals(names)})"))


def account(connection: Connection) -> str:
    """As GRANT takes it."""
    user, _, host = connection.value("SELECT CURRENT_USER()").rpartition("@")
    return f"{sql.literal(user)}@{sql.literal(host)}"


def grants(connection: Connection) -> list[str]:
    """As statements, with those of the active roles."""
    return [grant for (grant,) in connection.rows("SHOW GRANTS")]


def is_mariadb_replicating(connection: Connection) -> bool:
    return bool(connection.row("SHOW GLOBAL STATUS LIKE 'Slaves_running'")[1] != "0")
