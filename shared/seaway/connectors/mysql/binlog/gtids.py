"""Which transactions a server has run, in MySQL's and in MariaDB's terms."""

import bisect
import struct
import uuid


class MySqlGtids:
    """An origin is a server's UUID, or `uuid:tag`."""

    def __init__(self, text: str = "") -> None:
        self.ranges: dict[str, list[list[int]]] = {}  # By origin: first and last numbers, in order.
        for entry in filter(None, "".join(text.lower().split()).split(",")):
            server, *parts = entry.split(":")
            origin = server
            for part in parts:
                if part[0].isdigit():
                    first, _, last = part.partition("-")
                    self.add_range(origin, int(first), int(last or first))
                else:
                    origin = f"{server}:{part}"

    def add(self, origin: str, number: int) -> None:
        ranges = self.ranges.get(origin)
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            self.add_range(origin, number, number)

    def add_range(self, origin: str, first: int, last: int) -> None:
        ranges = self.ranges.setdefault(origin, [])
        start = bisect.bisect_left(ranges, first - 1, key=lambda held: held[1])
        end = bisect.bisect_right(ranges, last + 1, key=lambda held: held[0])
        if start < end:
            first, last = min(first, ranges[start][0]), max(last, ranges[end - 1][1])
        ranges[start:end] = [[first, last]]

    def spans(self, origin: str) -> list[list[int]]:
        return self.ranges.get(origin, [])

    def includes(self, other: "Gtids") -> bool:
        return isinstance(other, MySqlGtids) and all(
            any(low <= first and last <= high for low, high in self.spans(origin))
            for origin, ranges in other.ranges.items()
            for first, last in ranges
        )

    def __str__(self) -> str:
        return ",".join(
            origin + "".join(f":{first}-{last}" for first, last in ranges)
            for origin, ranges in sorted(self.ranges.items())
        )

    def encoded(self) -> bytes:
        """As a request for the log carries it. Only servers that have tags know the form with tags."""
        tagged = any(":" in origin for origin in self.ranges)
        parts = [struct.pack("<Q", 1 << 56 | len(self.ranges) << 8 | 1 if tagged else len(self.ranges))]
        for origin, ranges in sorted(self.ranges.items()):
            server, _, tag = origin.partition(":")
            parts += [uuid.UUID(server).bytes, bytes([2 * len(tag)]) + tag.encode() if tagged else b""]
            parts += [struct.pack("<Q", len(ranges)), *(struct.pack("<QQ", first, last + 1) for first, last in ranges)]
        return b"".join(parts)

    def add_encoded(self, data: bytes) -> None:
        tagged, at = data[7] == 1, 8
        for _ in range(int.from_bytes(data[1:7] if tagged else data[:8], "little")):
            origin, at = str(uuid.UUID(bytes=data[at : at + 16])), at + 16
            if tagged:
                tag = data[at + 1 : at + 1 + data[at] // 2].decode()
                origin, at = f"{origin}:{tag}" if tag else origin, at + 1 + len(tag)
            end = at + 8 + 16 * int.from_bytes(data[at : at + 8], "little")
            for first, following in struct.iter_unpack("<QQ", data[at + 8 : end]):
                self.add_range(origin, first, following - 1)
            at = end


class MariaDbGtids:
    """An origin is `domain-server`. Each domain is one sequence, so its last transaction stands for all."""

    def __init__(self, text: str = "") -> None:
        self._last: dict[str, tuple[str, int]] = {}
        for entry in filter(None, "".join(text.split()).split(",")):
            origin, _, number = entry.rpartition("-")
            self.add(origin, int(number))

    def add(self, origin: str, number: int) -> None:
        self._last[origin.partition("-")[0]] = origin, number

    def spans(self, origin: str) -> list[list[int]]:
        last = self._last.get(origin.partition("-")[0])
        return [[0, last[1]]] if last else []

    def includes(self, other: "Gtids") -> bool:
        return isinstance(other, MariaDbGtids) and all(
            any(number <= high for _, high in self.spans(origin)) for origin, number in other._last.values()
        )

    def __str__(self) -> str:
        return ",".join(f"{origin}-{number}" for origin, number in sorted(self._last.values()))

    def add_encoded(self, data: bytes) -> None:
        count = int.from_bytes(data[:4], "little") & 0x0FFFFFFF
        for domain, server, number in struct.iter_unpack("<IIQ", data[4 : 4 + 16 * count]):
            self.add(f"{domain}-{server}", number)


Gtids = MySqlGtids | MariaDbGtids
