"""Encodes Arrow columns as binary COPY, which spares the client making text and the server parsing it."""

import binascii
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text, numpy_mask, take, text_between, text_bytes
from seaway.connectors.postgres.binary_read import EPOCH_DAYS, POWERS, UUID_GROUPS
from seaway.connectors.postgres.writing.column_types import without_length
from seaway.rows.text_form import DAY_US, FIRST_DAY, LAST_DAY, as_text, constant, joined

_HEADER, _TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_INTEGERS = {"smallint": ">i2", "integer": ">i4", "bigint": ">i8"}
_FLOATS = {("real", pa.float32()): ">f4", ("double precision", pa.float64()): ">f8"}
_TEXTS = ("text", "character varying", "character", "bpchar", "json")
_MOMENTS = {"timestamp without time zone", "timestamp with time zone"}
_NEGATIVE = 0x4000
_NIL_UUID = "00000000-0000-0000-0000-000000000000"
_NULL = text_between(b"\xff" * 4, np.array([0, 4]))[0]

_Fixed = list[npt.NDArray[Any]]  # The parts of a value of fixed width, as they are sent.


def copy_binary(columns: Sequence[Any], types: Sequence[str]) -> bytes | None:
    """None unless every column has a binary form that means the same as its text."""
    count = len(columns[0])
    pieces: list[Text] = []
    run: _Fixed = [_same(len(columns), ">i2", count)]  # Neighbours of fixed width are packed together.
    for values, spelling in zip(columns, types, strict=True):
        bare, valid = without_length(spelling), numpy_mask(values.is_valid())
        if not valid.any():
            run.append(_same(-1, ">i4", count))
        elif (contents := _varying(values, bare)) is not None:
            sizes = np.where(valid, _sizes(contents), -1).astype(">i4")
            pieces += [_packed([*run, sizes]), pc.coalesce(contents, constant(""))]
            run = []
        elif (parts := _fixed(values, bare, valid)) is None:
            return None
        else:
            field = [_same(sum(part.itemsize for part in parts), ">i4", count), *parts]
            if valid.all():
                run += field
                continue
            pieces += [_packed(run)] if run else []
            pieces.append(pc.coalesce(take(_packed(field), np.arange(count), valid), _NULL))
            run = []
    pieces += [_packed(run)] if run else []
    return b"".join((_HEADER, text_bytes(joined(*pieces)), _TRAILER))


def _same(number: int, kind: str, count: int) -> npt.NDArray[Any]:
    return np.broadcast_to(np.array(number, kind), count)


def _sizes(texts: Text) -> npt.NDArray[np.int32]:
    return np.diff(np.frombuffer(texts.buffers()[1], np.int32, texts.offset + len(texts) + 1)[texts.offset :])


def _packed(parts: _Fixed) -> Text:
    """Arrow does not check that strings are UTF-8, so they can carry any bytes."""
    rows = np.empty(len(parts[0]), [("", part.dtype) for part in parts])
    for name, part in zip(rows.dtype.names or (), parts, strict=True):
        rows[name] = part
    return text_between(rows.view(np.uint8).data, np.arange(0, rows.nbytes + 1, rows.itemsize))


def _varying(values: Any, bare: str) -> Text | None:
    if bare in _TEXTS:
        return as_text(values)
    if bare == "jsonb":
        return joined("\1", as_text(values))
    return values.view(pa.string()) if (bare, values.type) == ("bytea", pa.binary()) else None


def _fixed(values: Any, bare: str, valid: Mask) -> _Fixed | None:
    kind = values.type
    if bare in _INTEGERS and pa.types.is_signed_integer(kind):
        numbers, limits = _numbers(values, valid), np.iinfo(_INTEGERS[bare])
        return (
            [numbers.astype(_INTEGERS[bare])] if limits.min <= numbers.min() and numbers.max() <= limits.max else None
        )
    if (bare, kind) in _FLOATS:
        return [_numbers(values, valid).astype(_FLOATS[bare, kind].replace("f", "i"))]
    if (bare, kind) == ("boolean", pa.bool_()):
        return [numpy_mask(values)]
    if (bare, kind) == ("time without time zone", pa.time64("us")):
        return [_numbers(values, valid).astype(">i8")]
    is_moment = bare in _MOMENTS and pa.types.is_timestamp(kind) and kind.unit == "us"
    if is_moment or (bare, kind) == ("date", pa.date32()):
        numbers, unit = _numbers(values, valid), DAY_US if is_moment else 1
        if FIRST_DAY * unit <= numbers.min() and numbers.max() <= LAST_DAY * unit:
            return [(numbers - EPOCH_DAYS * unit).astype(f">i{kind.byte_width}")]
    if bare == "numeric" and (pa.types.is_decimal128(kind) or pa.types.is_signed_integer(kind)):
        return _numeric(values, valid)
    return _uuid(values, valid) if (bare, kind) == ("uuid", pa.string()) else None


def _numbers(values: Any, valid: Mask) -> npt.NDArray[Any]:
    """Their bits, as integers. A null is 0."""
    numbers = np.frombuffer(values.buffers()[1], f"i{values.type.byte_width}", values.offset + len(values))
    return numbers[values.offset :] if valid.all() else numbers[values.offset :] * valid


def _numeric(values: Any, valid: Mask) -> _Fixed | None:
    """Digits of base 10,000. The server strips the zeros at either end."""
    if pa.types.is_decimal128(values.type):
        halves = np.frombuffer(values.buffers()[1], np.int64, 2 * (values.offset + len(values)))[2 * values.offset :]
        numbers, scale = halves[::2] * valid, values.type.scale
        if not 0 <= scale < len(POWERS) or (halves[1::2] * valid != numbers >> 63).any():
            return None
    else:
        numbers, scale = _numbers(values, valid).astype(np.int64), 0
    if numbers.min() == np.iinfo(np.int64).min:
        return None
    whole, fraction = np.divmod(np.abs(numbers), POWERS[scale])
    before = math.ceil(len(str(whole.max())) / 4)
    digits = [whole // POWERS[4 * place] % 10_000 for place in reversed(range(before))]
    for left in range(scale - 4, -4, -4):
        digits.append(fraction // POWERS[left] % 10_000 if left >= 0 else fraction % POWERS[4 + left] * POWERS[-left])
    count, signs = len(numbers), ((numbers < 0) * _NEGATIVE).astype(">i2")
    header = [_same(len(digits), ">i2", count), _same(before - 1, ">i2", count), signs, _same(scale, ">i2", count)]
    return [*header, *(digit.astype(">i2") for digit in digits)]


def _uuid(values: Text, valid: Mask) -> _Fixed | None:
    texts = values if valid.all() else pc.coalesce(values, constant(_NIL_UUID))
    if (_sizes(texts) != len(_NIL_UUID)).any():
        return None
    letters = np.frombuffer(text_bytes(texts), np.uint8).reshape(-1, 36)
    if (letters[:, [8, 13, 18, 23]] != ord("-")).any():
        return None
    digits = np.concatenate([letters[:, start + n : end + n] for n, (start, end) in enumerate(UUID_GROUPS)], axis=1)
    try:
        return [np.frombuffer(binascii.unhexlify(digits.data), "V16")]
    except binascii.Error:
        return None
