"""What the metastore says of a table, in a form that can travel with a job."""

import re
from typing import Any, Literal
from urllib.parse import unquote

from seaway.errors import TableFault
from seaway.formats.partitions import NULL
from seaway.model.base import Record
from seaway.model.datatypes import DataType, Kind, parse_type
from seaway.model.tables import Column

_SERDES: dict[str, Any] = {"LazySimpleSerDe": "text", "ParquetHiveSerDe": "parquet", "OrcSerde": "orc"}
_TOKEN = re.compile(r"\(.*?\)|[<>,:]|`[^`]*`|[^<>,:(]+")
_NAMES = {"binary": "bytes", "varchar": "string", "char": "string", "integer": "int", "void": "null"}
_NAMES |= {"timestamp with local time zone": "timestamp_tz"}
_DEEPER_SEPARATORS = "\x04\x05\x06\x07\x08"


class Storage(Record):
    location: str
    format: Literal["text", "parquet", "orc"]
    separators: str = ""  # Between fields, then for each level of nesting.
    null: str = ""
    header_lines: int = 0


class HiveTable(Record):
    name: str
    columns: tuple[Column, ...]  # Those in the files.
    keys: tuple[Column, ...]  # Those that partition it.
    storage: Storage
    is_bucketed: bool = False
    partitions: dict[str, Storage | None] = {}  # By name, such as `dt=1/h=2`. None for the usual place and format.

    def storage_of(self, partition: str) -> Storage:
        usual = self.storage.but(location=f"{self.storage.location}/{partition}".rstrip("/"))
        return self.partitions.get(partition) or usual


def described(table: Any, partitions: dict[str, Any]) -> HiveTable:
    """From the metastore's own objects."""
    name, parameters = f"{table.dbName}.{table.tableName}", table.parameters or {}
    if parameters.get("table_type", "").lower() == "iceberg":
        raise TableFault(f"{name} is an Iceberg table.", "Use the Iceberg connector.")
    if parameters.get("transactional", "").lower() == "true" or not table.sd.location:
        raise TableFault(f"{name} is a view or a transactional table.", "Copy it to a plain table with Hive first.")
    columns, keys = (tuple(map(_column, fields or ())) for fields in (table.sd.cols, table.partitionKeys))
    storage = _storage(table.sd, parameters, name)
    found = HiveTable(
        name=name, columns=columns, keys=keys, storage=storage, is_bucketed=(table.sd.numBuckets or 0) > 0
    )
    places = {key: _storage(partition.sd, parameters, name) for key, partition in partitions.items()}
    return found.but(partitions={key: None if own == found.storage_of(key) else own for key, own in places.items()})


def partition_name(keys: tuple[Column, ...], values: list[str | None]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""", lambda match: f"%{ord(match[0]):02X}", text)

    return "/".join(f"{escaped(k.name)}={NULL if v is None else escaped(v)}" for k, v in zip(keys, values, strict=True))


def partition_values(name: str) -> list[str]:
    return [unquote(part.partition("=")[2]) for part in name.split("/") if part]


def hive_type(data_type: DataType) -> str:
    items = [hive_type(item) for item in data_type.items]
    if data_type.kind is Kind.ROW:
        return f"struct<{','.join(f'{name}:{item}' for name, item in zip(data_type.names, items, strict=True))}>"
    others = {Kind.BYTES: "binary", Kind.INSTANT: "timestamp", Kind.TIME: "string", Kind.NULL: "string"}
    return f"{data_type.kind}<{','.join(items)}>" if items else others.get(data_type.kind, str(data_type))


def _column(field: Any) -> Column:
    tokens = _TOKEN.findall(field.type)[::-1]
    if "uniontype" in field.type:
        raise TableFault(f"Seaway has no type for the column {field.name}, a {field.type}.", "Make it a struct.")
    length = re.fullmatch(r"(?:var)?char\((\d+)\)", field.type)
    return Column(
        name=field.name, type=str(_type(tokens)), length=int(length[1]) if length else 0, comment=field.comment or ""
    )


def _type(tokens: list[str]) -> DataType:
    word = tokens.pop().strip().lower()
    sizes = tokens.pop() if tokens and tokens[-1].startswith("(") else "(10,0)"
    if word not in ("array", "map", "struct"):
        return parse_type(word + sizes if word == "decimal" else _NAMES.get(word, word))
    names, items = [], []
    while tokens.pop() != ">":
        if word == "struct":
            names.append(tokens.pop().strip("` "))
            tokens.pop()
        items.append(_type(tokens))
    return DataType(Kind.ROW if word == "struct" else Kind(word), items=tuple(items), names=tuple(names))


def _storage(descriptor: Any, parameters: dict[str, str], name: str) -> Storage:
    serde = (descriptor.serdeInfo.serializationLib or "").rpartition(".")[2]
    given, location = (descriptor.serdeInfo.parameters or {}) | parameters, descriptor.location.rstrip("/")
    if (file_format := _SERDES.get(serde)) not in (None, "text"):
        return Storage(location=location, format=file_format)
    odd = [key for key in ("escape.delim", "skip.footer.line.count", "timestamp.formats") if given.get(key, "0") != "0"]
    if given.get("serialization.encoding", "utf-8").lower() != "utf-8":
        odd.append("serialization.encoding")
    if not file_format or odd or not descriptor.inputFormat.endswith(".TextInputFormat"):
        how = odd[0] if odd else descriptor.inputFormat if file_format else serde
        raise TableFault(f"{name} is stored with {how}, which Seaway lacks.", "Use plain text, Parquet or ORC.")
    marks = [given.get("field.delim") or given.get("serialization.format") or "\x01"]
    marks += [
        given.get("collection.delim") or given.get("colelction.delim") or "\x02",
        given.get("mapkey.delim") or "\x03",
    ]
    return Storage(
        location=location,
        format="text",
        separators="".join(chr(int(mark)) if mark.isdecimal() else mark[0] for mark in marks) + _DEEPER_SEPARATORS,
        null=given.get("serialization.null.format", "\\N"),
        header_lines=int(given.get("skip.header.line.count", 0)),
    )
