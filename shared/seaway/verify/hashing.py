"""A hash of 64 bits for each row, worked out a column at a time."""

from collections.abc import Iterable

import numpy as np
import numpy.typing as npt

from seaway.changes.arrays import Text, numpy_mask, text_bytes

Hashes = npt.NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def text_hashes(values: Text) -> Hashes:
    """Each word of a value is mixed with its place, so that the words' sum depends on their order."""
    offsets = np.frombuffer(values.buffers()[1], np.int32)[values.offset :][: len(values) + 1].astype(np.int64)
    lengths, data = np.diff(offsets), text_bytes(values) + bytes(8)
    counts = (lengths + 7) >> 3
    ends = np.cumsum(counts)
    places = np.arange(ends[-1]) - np.repeat(ends - counts, counts)
    every_word = np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))
    words = every_word[np.repeat(offsets[:-1] - offsets[0], counts) + 8 * places]
    filled = counts > 0
    words[ends[filled] - 1] &= _FIRST_BYTES[(lengths[filled] - 1) % 8 + 1]
    sums = np.zeros(len(words) + 1, np.uint64)
    np.cumsum(_mixed(words + (places + 1).view(np.uint64) * _ODD), out=sums[1:])
    hashes: Hashes = sums[ends] - sums[ends - counts] + (lengths + 1).view(np.uint64) * _ODD
    if values.null_count:
        hashes[numpy_mask(values.is_null())] = 0
    return hashes


def combined(columns: Iterable[Hashes], count: int) -> Hashes:
    rows = np.zeros(count, np.uint64)
    for hashes in columns:
        rows = _mixed(rows + hashes + _ODD)
    return rows


def _mixed(numbers: Hashes) -> Hashes:
    """SplitMix64's finaliser, in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers ^= numbers >> np.uint64(shift)
        numbers *= np.uint64(factor)
    numbers ^= numbers >> np.uint64(31)
    return numbers
