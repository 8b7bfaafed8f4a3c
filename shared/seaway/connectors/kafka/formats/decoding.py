"""What all decoders share. One takes a chunk of messages, and gives their changes or says which ones are bad."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices, Text
from seaway.changes.batch import ChangeBatch
from seaway.model.evolution import SchemaChange

Bad = dict[int, str]  # Why, by the message's place in its chunk.


@dataclass
class Decoded:
    """Its changes count only if no message is bad."""

    changes: list[ChangeBatch] = field(default_factory=list)
    bad: Bad = field(default_factory=dict)
    stop: tuple[int, SchemaChange] | None = None  # The table must change before this message is read.


class Decoder(Protocol):
    def decode(self, messages: Sequence[Any]) -> Decoded: ...


def as_texts(values: Sequence[bytes | None], bad: Bad) -> Text:
    try:
        return pa.array(values, pa.binary()).cast(pa.string())
    except pa.ArrowInvalid:
        texts: list[str | None] = []
        for place, value in enumerate(values):
            try:
                texts.append(None if value is None else value.decode())
            except UnicodeError:
                texts.append(None)
                bad[place] = "it is not UTF-8"
        return pa.array(texts, pa.string())


def change_batch(
    ops: Any,
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    times_ms: Indices,
    unchanged: Mapping[str, Any] | None = None,
    whole_old_rows: bool = True,
) -> ChangeBatch:
    zeros = np.zeros(len(ops), np.int64)
    columns = dict(before), dict(after), dict(unchanged or {})
    return ChangeBatch(
        ops.astype(np.uint8), zeros, zeros, zeros, np.maximum(times_ms, 0) * 1000, *columns, whole_old_rows
    )


def times_of(messages: Sequence[Any]) -> Indices:
    return np.array([message.timestamp()[1] for message in messages], np.int64)
