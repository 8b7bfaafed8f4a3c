"""Random Arrow arrays of every type."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from seaway.changes.arrays import arrow_mask, distinct_codes, take, text_between
from seaway.connectors.fake.options import FakeTable
from seaway.connectors.fake.sizes import Vector
from seaway.model.datatypes import FLOATS, INTEGERS, NESTED, DataType, Kind
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import DAY_US
from seaway.values.columns import constants, offsets_of

_LETTERS = np.frombuffer(string.ascii_letters.encode(), np.uint8)
_NUMBERS = dict(zip((*INTEGERS, *FLOATS), ("i1", "i2", "i4", "i8", "f4", "f8"), strict=True))
_Numbers = npt.NDArray[Any]


class RandomValues:
    def __init__(self, options: FakeTable, seed: Sequence[int], year: int) -> None:
        self._options, self._random, self._year = options, np.random.default_rng(seed), year

    def array(self, data_type: DataType, count: int, length: int = 0) -> Any:
        """`length` replaces `string.length`."""
        options, kind, wanted = self._options, data_type.kind, arrow_type(data_type)
        match kind:
            case Kind.NULL:
                return pa.nulls(count)
            case Kind.BOOLEAN:
                return arrow_mask(self._random.integers(0, 2, count, dtype=np.bool_))
            case Kind.TEXT if options.string_template:
                choices = constants(*options.string_template)
                return take(choices, self._random.integers(0, len(choices), count))
            case Kind.TEXT | Kind.BYTES:
                width = options.bytes_length if kind is Kind.BYTES else length or options.string_length
                letters = _LETTERS[self._random.integers(0, len(_LETTERS), count * width, dtype=np.uint8)]
                return _of_width(letters, count, width).view(wanted)
            case Kind.DECIMAL:
                return _from_numbers(self._unscaled(data_type.precision, count), wanted)
            case Kind.DATE:
                return _from_numbers(self._days(count).astype(np.int32), wanted)
            case Kind.TIME:
                return _from_numbers(self._microseconds(count), wanted)
            case Kind.TIMESTAMP | Kind.INSTANT:
                return _from_numbers(self._days(count) * DAY_US + self._microseconds(count), wanted)
            case Kind.ARRAY:
                return _lists(self.array(data_type.items[0], count * options.array_size), count, options.array_size)
            case Kind.MAP:
                return self._maps(data_type, count)
            case Kind.ROW:
                fields = [self.array(item, count) for item in data_type.items]
                return pa.Array.from_buffers(wanted, count, [None], children=fields)
        return _from_numbers(self._numbers(kind, count), wanted)

    def vectors(self, vector: Vector, count: int) -> Any:
        dimension, (low, high) = vector.dimension, self._options.range_of("vector")
        if vector.type_name == "binary_vector":
            width = (dimension + 7) // 8
            return _of_width(self._random.integers(0, 256, count * width, np.uint8), count, width).view(pa.binary())
        if vector.type_name == "float16_vector":
            largest = float(np.finfo(np.float16).max)
            low, high = np.clip([low, high], -largest, largest)
            halves = self._floats(low, high, count * dimension, "<f2")
            return _of_width(halves, count, 2 * dimension).view(pa.binary())
        numbers = self._floats(low, high, count * dimension, "f4")
        if vector.type_name == "bfloat16_vector":
            return _of_width((numbers.view(np.uint32) >> 16).astype("<u2"), count, 2 * dimension).view(pa.binary())
        values = _from_numbers(numbers, pa.float32())
        if vector.type_name == "float_vector":
            return _lists(values, count, dimension)
        places = self._random.integers(1, 100, (count, dimension)).cumsum(axis=1).astype(np.int32).ravel()
        return pa.MapArray.from_arrays(_offsets(count, dimension), _from_numbers(places, pa.int32()), values)

    def _numbers(self, kind: Kind, count: int) -> _Numbers:
        dtype, (low, high) = _NUMBERS[kind], self._options.range_of(kind)
        if template := self._options.template_of(kind):
            return self._random.choice(np.array(template, dtype), count)
        if kind in FLOATS:
            return self._floats(low, high, count, dtype)
        return np.asarray(self._random.integers(low, high, count, np.dtype(dtype), endpoint=low == high))

    def _floats(self, low: float, high: float, count: int, dtype: str) -> _Numbers:
        share = self._random.random(count)
        # The width of the range may overflow, and rounding may reach its excluded end.
        first, end = np.array([low, high], dtype)
        numbers: _Numbers = np.clip((low * (1 - share) + high * share).astype(dtype), first, np.nextafter(end, first))
        return numbers

    def _unscaled(self, precision: int, count: int) -> _Numbers:
        """The low and the high word of each number below 10 ** precision."""
        high, low = divmod(10**precision, 2**64)
        words = [self._random.integers(0, end, count, np.uint64) for end in ((2**64, high) if high else (low, 1))]
        return np.column_stack(words)

    def _days(self, count: int) -> _Numbers:
        options = self._options
        years = self._pick(options.years or (self._year,), count)
        months = ((years - 1970) * 12 + self._pick(options.months or range(1, 13), count) - 1).astype("M8[M]")
        first, following = (month.astype("M8[D]").astype(np.int64) for month in (months, months + 1))
        days: _Numbers = np.minimum(first + self._pick(options.days or range(1, 29), count), following) - 1
        return days

    def _microseconds(self, count: int) -> _Numbers:
        options = self._options
        minutes = self._pick(options.hours or range(24), count) * 60 + self._pick(options.minutes or range(60), count)
        seconds: _Numbers = minutes * 60 + self._pick(options.seconds or range(60), count)
        return seconds * 1_000_000

    def _pick(self, choices: Sequence[int], count: int) -> _Numbers:
        return self._random.choice(np.array(choices, np.int64), count)

    def _maps(self, data_type: DataType, count: int) -> Any:
        size = self._options.map_size
        keys, values = (self.array(item, count * size) for item in data_type.items)
        if data_type.items[0].kind in NESTED or not len(keys):
            return pa.MapArray.from_arrays(_offsets(count, size), keys, values)
        # A key may be in a map only once.
        codes = np.sort(distinct_codes(keys).reshape(count, size) * size + np.arange(size), axis=1)
        is_new = np.diff(codes // size, axis=1, prepend=-1) != 0
        kept = (codes % size + np.arange(count)[:, None] * size)[is_new]
        offsets = _from_numbers(offsets_of(is_new.sum(axis=1)).astype(np.int32), pa.int32())
        return pa.MapArray.from_arrays(offsets, take(keys, kept), take(values, kept))


def _from_numbers(numbers: _Numbers, wanted: Any) -> Any:
    buffers: list[Any] = [None, pa.py_buffer(np.ascontiguousarray(numbers).ravel().data)]
    return pa.Array.from_buffers(wanted, len(numbers), buffers)


def _of_width(data: _Numbers, count: int, width: int) -> Any:
    return text_between(data.data, np.arange(count + 1) * width)


def _offsets(count: int, size: int) -> Any:
    return _from_numbers(np.arange(count + 1, dtype=np.int32) * size, pa.int32())


def _lists(values: Any, count: int, size: int) -> Any:
    return pa.ListArray.from_arrays(_offsets(count, size), values)
