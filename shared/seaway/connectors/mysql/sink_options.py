"""The options of the `Jdbc` sink, for MySQL and MariaDB."""

from seaway.connectors.jdbc.common_options import SINK_TUNING
from seaway.connectors.mysql.server import DRIVER_TUNING, ServerOptions
from seaway.connectors.relational.options import TableSinkOptions
from seaway.jobs.options import named


class MySqlSinkOptions(TableSinkOptions, ServerOptions):
    table: str = named(
        "table", default="", description="`table` or `database.table`, with placeholders. Unset: as on the source."
    )

    ignored = (*DRIVER_TUNING, *SINK_TUNING, "catalog.factory")
