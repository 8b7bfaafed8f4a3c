"""SeaTunnel's table placeholders in a sink's options."""

import re
from collections.abc import Callable

from seaway.errors import BadInput
from seaway.model.tables import TableSchema


def fill_placeholders(template: str, table: TableSchema, escape: Callable[[str], str] = str) -> str:
    values = {"database_name": table.database, "schema_name": table.namespace, "table_name": table.name}

    def value(match: re.Match[str]) -> str:
        if match[1] not in values:
            raise BadInput(f"There is no placeholder {match[0]}.", f"Use one of: {', '.join(values)}.")
        return escape(values[match[1]])

    return re.sub(r"\$\{([^}:]*)(?::[^}]*)?\}", value, template)
