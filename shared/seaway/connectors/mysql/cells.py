"""How a column's values are selected, and written in a statement, so that nothing of them is lost."""

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import INTEGERS, LABELLED, base_type
from seaway.model.datatypes import Kind
from seaway.model.tables import Column


def selected(column: Column) -> str:
    """What the server prints for this is one step from the text form: see `column_kinds.text_form`."""
    base, name = base_type(column.native_type), sql.name(column.name)
    if base == "float" or (base == "double" and column.native_type != "double"):
        return f"CAST({name} AS DOUBLE)"  # Its own text is rounded.
    if base == "bit":
        return f"CAST({name} AS UNSIGNED)"
    return f"{name} + 0" if base == "year" or "zerofill" in column.native_type.rpartition(")")[2] else name


def comparable(column: Column, text: str) -> str:
    """A literal that equals the value with this text form. A label compares by its spelling, a number exactly."""
    base = base_type(column.native_type)
    if column.data_type.kind is Kind.BYTES:
        return sql.literal(bytes.fromhex(text[2:]))
    if base in (*INTEGERS, "bit", "year"):
        return str(int(text))
    if base == "decimal" and text.removeprefix("-").replace(".", "", 1).isdecimal():
        return text
    if base in ("float", "double"):
        return f"CAST({float(text):.17e} AS {base.upper()})"
    if base in LABELLED and not column.collation:
        return sql.literal(text.encode())
    return sql.literal(text.removesuffix("+00") if base == "timestamp" else text)
