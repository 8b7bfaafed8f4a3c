"""How large FakeSource's columns are, which decides its splits and batches."""

from dataclasses import dataclass

from seaway.connectors.fake.options import FakeTable
from seaway.model.datatypes import DataType, Kind
from seaway.model.tables import Column


@dataclass(frozen=True)
class Vector:
    type_name: str  # The column's own type no longer says that it is a vector.
    dimension: int


def vectors_of(options: FakeTable) -> dict[str, Vector]:
    assert options.block
    spellings = [(name, spelling, 0) for name, spelling in options.block.fields.items()]
    spellings += [(column.name, column.type, column.scale) for column in options.block.columns]
    vectors = {}
    for name, spelling, scale in spellings:
        if (type_name := str(spelling).strip().lower()).endswith("_vector"):
            default = options.binary_dimension if type_name == "binary_vector" else options.dimension
            vectors[name] = Vector(type_name, scale if scale > 0 else default)
    return vectors


def column_bytes(column: Column, options: FakeTable, vector: Vector | None) -> int:
    if column.default is not None:
        return 8 + len(column.default)
    return 8 + 8 * vector.dimension if vector else _value_bytes(column.data_type, options, column.length)


def _value_bytes(data_type: DataType, options: FakeTable, length: int = 0) -> int:
    inner = sum(_value_bytes(item, options) for item in data_type.items)
    match data_type.kind:
        case Kind.TEXT:
            return 4 + max((len(t.encode()) for t in options.string_template), default=length or options.string_length)
        case Kind.BYTES:
            return 4 + options.bytes_length
        case Kind.ARRAY:
            return 4 + inner * options.array_size
        case Kind.MAP:
            return 4 + inner * options.map_size
    return 8 + inner
