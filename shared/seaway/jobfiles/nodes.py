"""A job file as it is written, before any substitution."""

from __future__ import annotations

from dataclasses import dataclass

from seaway.errors import BadInput
from seaway.jobs.definition import MAX_JOB_BYTES, MAX_NESTING


@dataclass(frozen=True)
class Position:
    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def after(self, text: str) -> Position:
        """Where a text that starts here ends."""
        if lines := text.count("\n"):
            return Position(self.file, self.line + lines, len(text) - text.rindex("\n"))
        return Position(self.file, self.line, self.column + len(text))

    def error(self, cause: str, fix: str) -> BadInput:
        return BadInput(f"{self}: {cause}", fix)

    def too_deep(self) -> BadInput:
        return self.error(f"The job is nested deeper than {MAX_NESTING} levels.", "Flatten it.")

    def too_large(self) -> BadInput:
        return self.error(
            f"The job is larger than {MAX_JOB_BYTES >> 10} KiB once its substitutions are written out.",
            "Repeat less, or split it into several jobs.",
        )


@dataclass(eq=False)
class Scalar:
    value: str | int | float | bool | None
    text: str  # Its spelling, for when it is joined to others.


@dataclass(eq=False)
class Items:
    items: list[Node]
    text: str | None = None  # Only a variable's list can also be joined to text.


@dataclass(eq=False)
class Field:
    key: str
    value: Node
    position: Position
    appends: bool = False


@dataclass(eq=False)
class Block:
    fields: list[Field]  # In file order, where a key may come again.


@dataclass(eq=False)
class Reference:
    path: tuple[str, ...]
    optional: bool
    position: Position
    scope: Block | None  # The block that included its file, where it is looked for first.


@dataclass(eq=False)
class Joined:
    """Values side by side on one line. A `str` is the space between two."""

    parts: list[Node | str]


Node = Scalar | Items | Block | Reference | Joined


def string(text: str) -> Scalar:
    return Scalar(text, text)
