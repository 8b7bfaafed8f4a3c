"""Remembers the last quarter of an hour, for rates and charts."""

from array import array
from collections import deque
from typing import Generic, TypeVar

from seaway.model.public import Traffic
from seaway.monitor.reports import Lag, Rates, Series

TICK_S = 2
_POINTS = 900 // TICK_S
_WINDOW_TICKS = 5
_COLUMNS = tuple(Series.model_fields)

T = TypeVar("T")


def rates(traffic: Traffic, seconds: float) -> Rates:
    return Rates(**{name: count / seconds for name, count in traffic}) if seconds > 0 else Rates()


class Trend(Generic[T]):
    """Of one job, or of the cluster. A reading is whatever its rates are worked out from."""

    def __init__(self, now: float, reading: T) -> None:
        self._window = deque([(now, reading)], _WINDOW_TICKS + 1)
        self._points = array("d")  # Flat, since a thousand jobs may have one.
        self.span: tuple[T, T, float] = reading, reading, 0  # The window's first and last reading, and its seconds.

    def read(self, now: float, reading: T) -> None:
        self._window.append((now, reading))
        since, first = self._window[0]
        self.span = first, reading, now - since

    def plot(self, now: float, rate: Rates, lag: Lag) -> None:
        point = now * 1000, rate.rows_read, rate.rows_written, rate.bytes_written, lag.capture_s or 0, lag.apply_s or 0
        self._points = self._points[-(_POINTS - 1) * len(_COLUMNS) :] + array("d", point)

    def series(self) -> Series:
        points, width = self._points, len(_COLUMNS)
        columns = {name: [round(v, 3 * bool(n)) for v in points[n::width]] for n, name in enumerate(_COLUMNS)}
        return Series.model_validate(columns)
