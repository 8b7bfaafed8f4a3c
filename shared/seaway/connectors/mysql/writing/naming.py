"""What a table and its columns are called on the target."""

from seaway.connectors.mysql.sink_options import MySqlSinkOptions
from seaway.connectors.mysql.writing.target import Target, TargetName
from seaway.connectors.relational import naming
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.tables import TableSchema

LONGEST_NAME = 64
OWN_PREFIX = "_seaway"
_DOTTED = {"${table_full_name}": "${database_name}.${table_name}", "${schema_full_name}": "${database_name}"}


def can_hold(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and not name.endswith(" ") and all("\0" < c <= "\uffff" for c in name)


def checked(name: str) -> str:
    if not can_hold(name):
        raise BadInput(
            f"MySQL cannot hold the name {name[:200]!r}.",
            f"Rename it to 1 to {LONGEST_NAME} characters, with no emoji and no space at the end.",
        )
    return name


def ledger_database(options: MySqlSinkOptions, of_url: str) -> str:
    """One for all tables, so that one transaction can hold a stream's changes to several databases."""
    named = "" if options.query or "${" in options.database else options.database
    return checked(named or of_url or OWN_PREFIX)


def target_name(options: MySqlSinkOptions, table: TableSchema, of_url: str) -> TargetName:
    template = options.table
    for placeholder, parts in _DOTTED.items():
        template = template.replace(placeholder, parts)
    # Cut before filling in, because a source's names may hold dots.
    qualifier, _, name = template.rpartition(".")
    if not name:
        has_schema = table.namespace not in ("", "public") and not options.generate_sink_sql
        name = "${schema_name}_${table_name}" if has_schema else "${table_name}"
    name = naming.CASES[options.letter_case](fill_placeholders(options.prefix + name + options.suffix, table))
    database = fill_placeholders(options.database or qualifier.partition(".")[0], table) or of_url or table.database
    if not database:
        raise BadInput(f"No database is named for {table.full_name} on the target.", "Add one to the target's URL.")
    if name.lower().startswith(f"{OWN_PREFIX}_"):
        raise BadInput(f"Names such as {name} are kept for Seaway's own tables.", "Rename it, or leave it out.")
    return TargetName(checked(database), checked(name))


def on_target(options: MySqlSinkOptions, table: TableSchema, target: Target | None) -> TableSchema:
    return naming.on_target(options, table, target.columns if target else (), lambda name: checked(name).lower())
