"""Lets the blocks of `tables_configs` share the way to their server."""

from typing import Any

from seaway.jobs.options import Options


def with_shared_access(values: Any, access: type[Options]) -> Any:
    if not isinstance(values, dict) or not isinstance(blocks := values.get("tables_configs"), list):
        return values
    tops = {name.partition(".")[0] for name in access.spellings()}
    shared = {name: value for name, value in values.items() if name.partition(".")[0] in tops}
    return values | {"tables_configs": [shared | block if isinstance(block, dict) else block for block in blocks]}
