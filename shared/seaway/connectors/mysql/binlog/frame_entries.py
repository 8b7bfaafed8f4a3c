"""The entries of several frames, back to back, with what is known of their transactions."""

import json
from collections.abc import Sequence

import numpy as np

from seaway.cache.frames import raw_payload
from seaway.changes.arrays import Indices, Mask
from seaway.connectors.mysql.binlog import packer
from seaway.connectors.mysql.binlog.log_bytes import PADDING
from seaway.connectors.mysql.binlog.positions import Cut, Position
from seaway.errors import NeedsOperator
from seaway.model.frames import Frame


class Entries:
    """Each array has one number for each entry."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self.maps = {b"": packer.STATEMENT}
        self._origins: dict[tuple[str, str], int] = {}  # By the server that logged it and the origin of its GTID.
        self._bodies: list[memoryview] = []
        self._size = 0
        columns = np.concatenate([self._read(raw_payload(frame)) for frame in frames], axis=1)
        self.map_numbers, self.starts, self.ends, self.commits, self.ordinals = columns[:5]
        self.places, self.times_us, self._origin_numbers, self._gtid_numbers = columns[5:]
        self.data = b"".join([*self._bodies, PADDING])
        self._bodies.clear()
        self._numbered_maps = list(self.maps)

    def table_map(self, entry: int) -> bytes:
        return self._numbered_maps[int(self.map_numbers[entry])]

    def _read(self, payload: bytes) -> Indices:
        version, about_size, count, entry_count, first_commit, first_ordinal = packer.HEADER.unpack_from(payload)
        if version != packer.FORMAT:
            raise NeedsOperator(f"The cache holds binary log events in format {version}.", "Upgrade this service.")
        at, fields = packer.HEADER.size + about_size, len(packer.TRANSACTION_FIELDS)
        about = json.loads(payload[packer.HEADER.size : at])
        numbers = np.frombuffer(payload, "<i8", fields * count + 2 * entry_count, at)
        lasts, places, times_us, origins, gtid_numbers = numbers[: fields * count].reshape(-1, fields).T
        maps, ends = numbers[fields * count :].reshape(-1, 2).T
        own_maps = [self.maps.setdefault(bytes.fromhex(text), len(self.maps)) for text in about["maps"]]
        own_origins = [self._origins.setdefault((about["server"], o), len(self._origins)) for o in about["origins"]]
        sizes = np.diff(lasts, prepend=0)
        of = np.repeat(np.arange(count), sizes)
        ordinals = np.arange(1, entry_count + 1) - (lasts - sizes)[of] + first_ordinal * (of == 0)
        ends, starts = ends + self._size, ends - np.diff(ends, prepend=0) + self._size
        self._bodies.append(memoryview(payload)[at + numbers.nbytes :])
        self._size += len(self._bodies[-1])
        known = places[of], times_us[of], np.array(own_origins)[origins[of]], gtid_numbers[of]
        return np.stack([np.array(own_maps)[maps], starts, ends, first_commit + of, ordinals, *known])

    def held_by(self, cut: Cut, entries: Indices) -> Mask | None:
        """None if that cannot be known: another server has logged them, and there are no GTIDs to go by."""
        held: Mask = self.commits[entries] <= cut.commit
        origins = self._origin_numbers[entries]
        for (server, origin), number in self._origins.items():
            chosen = (origins == number) & ~held
            if cut.position and chosen.any():
                before = self._precede(entries[chosen], server, origin, cut.position)
                if before is None:
                    return None
                held[chosen] = before
        return held

    def _precede(self, entries: Indices, server: str, origin: str, position: Position) -> Mask | None:
        # MySQL lists a GTID only once its transaction is visible. MariaDB's numbers need not be in order.
        gtids = position.gtid_state() if origin and not (position.is_mariadb and server == position.server) else None
        if gtids is None:
            return self.places[entries] <= position.place if position.is_on(server) else None
        edges = [edge for first, last in gtids.spans(origin) for edge in (first, last + 1)]
        inside: Mask = np.searchsorted(edges, self._gtid_numbers[entries], side="right") % 2 == 1
        return inside
