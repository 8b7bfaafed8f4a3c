"""Reads the heads of rows events, and lists the old and new rows in them."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from seaway.changes.arrays import Indices, Mask, distinct_codes
from seaway.changes.batch import Op
from seaway.connectors.mysql.binlog.fields import Field
from seaway.connectors.mysql.binlog.log_bytes import PADDING, LogBytes, Unreadable
from seaway.connectors.mysql.binlog.row_bounds import row_starts, shape_of
from seaway.connectors.mysql.binlog.string_values import inflate

_FIRST_VERSION, _SECOND_VERSION, _JSON_EDITS = (23, 24, 25), (30, 31, 32), 39
_COMPRESSED_FIRST, _COMPRESSED_SECOND = (166, 167, 168), (169, 170, 171)
_OPS = np.full(256, Op.UPDATE, np.uint8)
_OPS[[*_FIRST_VERSION, *_SECOND_VERSION, *_COMPRESSED_FIRST, *_COMPRESSED_SECOND]] = [
    Op.INSERT,
    Op.UPDATE,
    Op.DELETE,
] * 4
_HAS_EXTRAS = np.zeros(256, np.int64)
_HAS_EXTRAS[[*_SECOND_VERSION, _JSON_EDITS, *_COMPRESSED_SECOND]] = 1
LOG_WHOLE_ROWS = "Set binlog_row_image to FULL, on the server and in every session, and copy the table again."


@dataclass(frozen=True)
class Images:
    """All new rows, then all old ones."""

    log: LogBytes
    ops: npt.NDArray[np.uint8]  # For each change.
    events: Indices
    starts: Indices  # For each image, of its null flags.
    columns: Mask | None  # By column and image: whether it is there. None if all are.
    json_flags: Indices | None  # For each image, the start of the flags that mark JSON edits, or 0.


def find_images(
    log: LogBytes, starts: Indices, ends: Indices, types: npt.NDArray[np.uint8], fields: tuple[Field, ...]
) -> Images:
    ops, count, size = _OPS[types], len(fields), (len(fields) + 7) // 8
    at = starts + 8 + log.little(starts + 8, 2) * _HAS_EXTRAS[types]
    if ((log.little(at, 1) if count < 251 else log.little(at + 1, 2)) != count).any():
        raise Unreadable("has another number of columns than its table map")
    bitmaps = at + (1 if count < 251 else 3)
    starts = bitmaps + size * (1 + (ops == Op.UPDATE))
    firsts, kinds = _kinds(log, bitmaps, starts, types)
    if types.max(initial=0) >= _COMPRESSED_FIRST[0]:
        log, starts, ends = _inflated(log, starts, ends, np.flatnonzero(types >= _COMPRESSED_FIRST[0]))

    json_flag_bytes = (sum(field.is_json for field in fields) + 7) // 8
    held = np.zeros((len(firsts), 2, count), bool)  # By kind of event: the columns of its first and last images.
    all_events, all_starts = [np.zeros(0, np.int64)], [np.zeros((2, 0), np.int64)]
    for kind, first in enumerate(firsts.tolist()):
        images = 2 if ops[first] == Op.UPDATE else 1
        bits = log.bytes[bitmaps[first] :][: images * size].reshape(images, size)
        held[kind] = np.unpackbits(bits, axis=1, count=count, bitorder="little")
        if not held[kind].any():
            raise Unreadable("has no column at all, so that rows cannot be counted", fix=LOG_WHOLE_ROWS)
        options = [None, json_flag_bytes if types[first] == _JSON_EDITS else None]
        shapes = [shape_of(fields, held[kind, n].tobytes(), options[n]) for n in range(images)]
        chosen = np.flatnonzero(kinds == kind)
        events, found = row_starts(log, starts[chosen], ends[chosen], shapes)
        all_events.append(chosen[events])
        all_starts.append(found[[0, -1]])

    events = np.concatenate(all_events)
    order = np.argsort(events.astype(np.uint16) if len(types) < 2**16 else events, kind="stable")  # A radix sort.
    events, (old, new) = events[order], np.concatenate(all_starts, axis=1).take(order, axis=1)
    ops = ops[events]
    has_new, has_old = ops != Op.DELETE, ops != Op.INSERT
    at, columns, json_flags = np.concatenate([new[has_new], old[has_old]]), None, None
    if not held.all():
        shape_numbers = np.concatenate([2 * kinds[events[has_new]] + 1, 2 * kinds[events[has_old]]])
        columns = held.reshape(-1, count).T.take(shape_numbers, axis=1)
    if (types == _JSON_EDITS).any():
        has_options = np.concatenate([types[events[has_new]] == _JSON_EDITS, np.zeros(has_old.sum(), bool)])
        has_flags = log.little(at, 1) * has_options
        if has_flags.max(initial=0) > 1:
            raise Unreadable("has options that Seaway does not know")
        json_flags, at = (at + 1) * has_flags, at + has_options + has_flags * json_flag_bytes
    return Images(log, ops, events, at, columns, json_flags)


def _kinds(log: LogBytes, starts: Indices, ends: Indices, types: npt.NDArray[np.uint8]) -> tuple[Indices, Indices]:
    """Events of one kind have the same type and bitmaps. Gives the first of each kind, and each one's kind."""
    if len(types) == 1:
        return np.zeros(1, np.int64), np.zeros(1, np.int64)
    codes = distinct_codes(log.strings(starts, ends)) * 256 + types
    _, firsts, kinds = np.unique(codes, return_index=True, return_inverse=True)
    return firsts, kinds


def _inflated(log: LogBytes, starts: Indices, ends: Indices, events: Indices) -> tuple[LogBytes, Indices, Indices]:
    parts, size, starts, ends = [log.data], len(log.data), starts.copy(), ends.copy()
    for event in events.tolist():
        parts.append(inflate(log.data[starts[event] : ends[event]]))
        starts[event], size = size, size + len(parts[-1])
        ends[event] = size
    return LogBytes(b"".join([*parts, PADDING])), starts, ends
