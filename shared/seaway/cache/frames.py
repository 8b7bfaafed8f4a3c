"""Between frames and Kafka records: compression, fragments, and the check that no frame is missing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cramjam
from pydantic import ValidationError

from seaway.bus import codec
from seaway.connectors.protocols import LogLost
from seaway.errors import NeedsOperator
from seaway.model.frames import FRAME_FORMAT, Frame, LogPosition
from seaway.model.progress import Cursor

# Below the broker's default limit of 1 MiB, with room for the envelope.
FRAGMENT_BYTES = 768 << 10


class CacheGap(LogLost):
    """The cache goes on, but without the frames that follow a cursor."""


@dataclass(frozen=True)
class StoredFrame:
    frame: Frame
    offset: int  # Of its last fragment.

    def cursor(self) -> Cursor:
        frame = self.frame
        assert frame.at_boundary
        return Cursor(
            topic_id=frame.topic_id,
            log_id=frame.log_id,
            offset=self.offset,
            sequence=frame.sequence,
            position=frame.position.boundary,
        )


def to_records(frame: Frame, raw: bytes) -> list[bytes]:
    packed = bytes(cramjam.zstd.compress(raw, level=1)) if raw else b""
    pieces = [packed[start : start + FRAGMENT_BYTES] for start in range(0, len(packed), FRAGMENT_BYTES)] or [b""]
    whole = frame.but(raw_bytes=len(raw), fragments=len(pieces))
    return [codec.encode(whole.but(fragment=number, payload=piece)) for number, piece in enumerate(pieces)]


def raw_payload(frame: Frame) -> bytes:
    return bytes(cramjam.zstd.decompress(frame.payload, output_len=frame.raw_bytes))


def read_record(value: bytes | None) -> Frame:
    try:
        frame = codec.decode(value or b"", Frame)
    except (codec.Undecodable, ValidationError):
        raise LogLost("The cache holds a record that is not a frame.") from None
    if frame.format > FRAME_FORMAT:
        raise NeedsOperator(f"The cache holds frames of format {frame.format}.", "Upgrade this service.")
    return frame


def assemble(records: Iterable[tuple[int, bytes | None]]) -> Iterator[StoredFrame]:
    """Joins fragments. A frame that the records' start or end cuts in two is left out."""
    pieces: list[bytes] = []
    for offset, value in records:
        frame = read_record(value)
        if frame.fragment == 0:
            pieces = []
        if frame.fragment == len(pieces):
            pieces.append(frame.payload)
            if len(pieces) == frame.fragments:
                yield StoredFrame(frame if frame.fragments == 1 else frame.but(payload=b"".join(pieces)), offset)


def follows(earlier: Frame, frame: Frame) -> bool:
    is_next = (frame.log_id, frame.sequence) == (earlier.log_id, earlier.sequence + 1)
    return is_next and _is_same_place(frame.previous, earlier.position)


def chained(cursor: Cursor, frames: Iterable[StoredFrame]) -> Iterator[StoredFrame]:
    """Passes on frames that follow the cursor without a gap, and raises at the first that does not."""
    sequence, position = cursor.sequence, LogPosition(boundary=cursor.position)
    for stored in frames:
        frame = stored.frame
        if frame.log_id != cursor.log_id:
            raise LogLost("The source's log was lost and started anew, so changes are missing.")
        if frame.sequence != sequence + 1 or not _is_same_place(frame.previous, position):
            raise CacheGap(f"The cache no longer holds the changes after {position.boundary}.")
        sequence, position = frame.sequence, frame.position
        yield stored


def _is_same_place(one: LogPosition | None, other: LogPosition) -> bool:
    """Whatever their memos."""
    if one is None or one.boundary != other.boundary:
        return False
    return one.ordinal == other.ordinal and one.open_transaction == other.open_transaction
