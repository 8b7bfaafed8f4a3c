import hashlib
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from seaway.errors import BadInput, SeawayError, Transient


class Record(BaseModel):
    """An immutable value with an Avro schema. A field added later needs a default, so that old bytes still open."""

    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Message(Record):
    """A record that travels or is stored by itself, and so has a file in `schemas/`."""


class Problem(Record):
    cause: str
    fix: str = ""
    bad_input: bool = False
    transient: bool = False

    @classmethod
    def of(cls, error: SeawayError) -> "Problem":
        bad_input, transient = isinstance(error, BadInput), isinstance(error, Transient)
        return cls(cause=error.cause, fix=error.fix, bad_input=bad_input, transient=transient)

    def __str__(self) -> str:
        return str(SeawayError(self.cause, self.fix))


def digest(*parts: object) -> str:
    """A short, stable id for these values."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]
