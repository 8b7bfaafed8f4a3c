"""Reading the events topic."""

from seaway.bus import codec
from seaway.bus.reader import TopicReader
from seaway.model.public import Event


def read_event(value: bytes | None) -> Event:
    """The reply to a JSON command is JSON."""
    value = value or b""
    return codec.decode(value, Event) if value.startswith(codec.MARKER) else Event.model_validate_json(value)


class News:
    """A job's events from now on, for a caller that is busy watching its status."""

    def __init__(self, reader: TopicReader, name: str, timeout_s: float) -> None:
        self._reader, self._name, self._timeout_s = reader, name, timeout_s

    def at_hand(self) -> list[Event]:
        return [
            read_event(entry.value) for entry in iter(lambda: self._reader.poll(0), None) if entry.key == self._name
        ]

    def all_so_far(self) -> list[Event]:
        return [read_event(entry.value) for entry in self._reader.arrived(self._timeout_s) if entry.key == self._name]

    def close(self) -> None:
        self._reader.close()
