"""The `schema` block of a source that has no catalog of its own."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from seaway.errors import BadInput
from seaway.jobs.options import Options, TextList, UpperCase, named
from seaway.model.base import digest
from seaway.model.datatypes import parse_type
from seaway.model.tables import Column, Constraint, TableSchema, path_parts

DEFAULT_PATH = "default.default.default"


class ColumnBlock(Options):
    name: str = named("name", description="The column's name.")
    type: Any = named("type", description="Its type.")
    nullable: bool = named("nullable", default=True, description="Whether it may be null.")
    length: int = named("columnLength", default=0, ge=0, description="Its greatest length.")
    scale: int = named("columnScale", default=0, description="The dimension of a vector.")
    default: Any = named("defaultValue", default=None, description="Its default value.")
    comment: str = named("comment", default="", description="Its comment.")


class PrimaryKeyBlock(Options):
    name: str = named("name", default="", description="The key's name.")
    columns: TextList = named("columnNames", min_length=1, description="Its columns.")


class ConstraintColumnBlock(Options):
    name: str = named("columnName", description="A column.")
    order: Annotated[Literal["ASC", "DESC"], UpperCase] = named("sortType", default="ASC", description="Or `DESC`.")


class ConstraintBlock(Options):
    name: str = named("constraintName", description="The constraint's name.")
    type: Annotated[Literal["INDEX_KEY", "UNIQUE_KEY", "FOREIGN_KEY", "VECTOR_INDEX_KEY"], UpperCase] = named(
        "constraintType", description="`INDEX_KEY`, `UNIQUE_KEY`, `FOREIGN_KEY` or `VECTOR_INDEX_KEY`."
    )
    columns: tuple[ConstraintColumnBlock, ...] = named("constraintColumns", description="Its columns.")


class SchemaBlock(Options):
    path: str = named("table", default="", description="The table's path. Unset: the source's output name.")
    schema_first: bool = named("schema_first", default=False, description="Reads `a.b` as schema and table.")
    comment: str = named("comment", default="", description="The table's comment.")
    fields: dict[str, Any] = named("fields", default={}, description="Each column's name and type, in order.")
    columns: tuple[ColumnBlock, ...] = named("columns", default=(), description="Instead of `fields`.")
    primary_key: PrimaryKeyBlock | None = named("primaryKey", default=None, description="The primary key.")
    constraints: tuple[ConstraintBlock, ...] = named("constraintKeys", default=(), description="Other keys.")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.fields and self.columns:
            raise ValueError("give either fields or columns, not both")
        return self

    def table(self, output_name: str = "") -> TableSchema:
        """Without columns if the block only names the table."""
        columns = [Column(name=name, type=_type(name, spelling)) for name, spelling in self.fields.items()]
        columns += map(_column, self.columns)
        if len({column.name for column in columns}) < len(columns):
            raise BadInput("A schema names a column twice.", "Give each column its own name.")
        path, key = self.path or output_name or DEFAULT_PATH, self.primary_key.columns if self.primary_key else ()
        table = TableSchema(
            id=path,
            name="",
            columns=tuple(columns),
            key=key,
            primary_key=key,
            primary_key_name=self.primary_key.name if self.primary_key else "",
            constraints=tuple(map(_constraint, self.constraints)),
            version=digest([(column.name, column.type) for column in columns], key),
            comment=self.comment,
        ).but(**path_parts(path, self.schema_first))
        for name in (*key, *(name for constraint in table.constraints for name in constraint.columns)):
            table.column(name)
        return table


def _type(name: str, spelling: object) -> str:
    try:
        return str(parse_type(spelling))
    except BadInput as error:
        raise BadInput(f"The column {name!r}: {error.cause}", error.fix) from None


def _column(block: ColumnBlock) -> Column:
    return Column(
        name=block.name,
        type=_type(block.name, block.type),
        nullable=block.nullable,
        length=block.length,
        default=None if block.default is None else json.dumps(block.default),
        comment=block.comment,
    )


def _constraint(block: ConstraintBlock) -> Constraint:
    return Constraint(
        name=block.name,
        type=block.type,
        columns=tuple(column.name for column in block.columns),
        descending=tuple(column.name for column in block.columns if column.order == "DESC"),
    )
