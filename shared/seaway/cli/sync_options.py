"""The options of `seaway sync` that choose and shape what is copied."""

from typing import Annotated

import typer

_Texts = list[str] | None

Exclude = Annotated[_Texts, typer.Option(metavar="PATTERN,...", help="Tables to leave out.")]
Rename = Annotated[
    _Texts, typer.Option(metavar="PATTERN=NAME,...", help="Such as '*=old_*', or 'orders_*=orders' to merge shards.")
]
SkipColumns = Annotated[_Texts, typer.Option(metavar="TABLE.COLUMN,...", help="Columns to leave out.")]
HashColumns = Annotated[
    _Texts, typer.Option(metavar="TABLE.COLUMN,...", help="Columns to hash, with the key in SEAWAY_HASH_KEY.")
]
Where = Annotated[_Texts, typer.Option(metavar="'TABLE: CONDITION'", help="Take only these rows. Can be repeated.")]
SoftDelete = Annotated[bool, typer.Option("--soft-delete", help="Keep deleted rows, with _deleted true.")]
ChangeColumns = Annotated[bool, typer.Option("--change-columns", help="Add _operation and _committed_at.")]
ColumnTypes = Annotated[
    _Texts, typer.Option("--type", metavar="COLUMN=TYPE", help="For TABLE.COLUMN or a source type. Can be repeated.")
]
SchemaChanges = Annotated[str, typer.Option(metavar="POLICY", help="evolve (the default), add-only or pause.")]
DropTables = Annotated[bool, typer.Option("--drop-tables", help="Drop a target table when its source is dropped.")]
IgnoreTruncate = Annotated[bool, typer.Option("--ignore-truncate", help="Keep the rows of a truncated table.")]
BadRows = Annotated[str, typer.Option(metavar="POLICY", help="pause (the default) or set-aside.")]
NulCharacters = Annotated[
    str, typer.Option(metavar="POLICY", help="For a PostgreSQL target: error (the default), replace or strip.")
]
InvalidDates = Annotated[
    str, typer.Option(metavar="POLICY", help="For a PostgreSQL target: null (the default) or error.")
]
AcceptCascades = Annotated[
    bool, typer.Option("--accept-cascades", help="Follow MySQL tables although its log lacks their cascades.")
]
