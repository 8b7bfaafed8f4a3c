"""What a table and its columns are called on the target."""

from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing.target import MAX_NAME_BYTES, Target, TargetName
from seaway.connectors.relational import naming
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.tables import TableSchema

_DOTTED = {"${table_full_name}": "${schema_name}.${table_name}", "${schema_full_name}": "${schema_name}"}


def checked(name: str) -> str:
    if not name or len(name.encode()) > MAX_NAME_BYTES or "\0" in name:
        raise BadInput(f"PostgreSQL cannot hold the name {name[:200]!r}.", f"Use 1 to {MAX_NAME_BYTES} bytes.")
    return name


def target_name(options: JdbcSinkOptions, table: TableSchema, default_schema: str) -> TargetName:
    template = options.table
    for placeholder, parts in _DOTTED.items():
        template = template.replace(placeholder, parts)
    # Cut before filling in, because a source's names may hold dots.
    namespace, _, name = template.rpartition(".")
    namespace = namespace.rpartition(".")[2] or options.namespace
    if not namespace and not options.generate_sink_sql and (not name or "${" in name):
        namespace = "${schema_name}"
    name = fill_placeholders(options.prefix + (name or "${table_name}") + options.suffix, table)
    namespace = fill_placeholders(namespace, table) or default_schema
    return TargetName(checked(namespace), checked(naming.CASES[options.letter_case](name)))


def on_target(options: JdbcSinkOptions, table: TableSchema, target: Target | None) -> TableSchema:
    return naming.on_target(options, table, target.columns.keys() if target else (), checked)
