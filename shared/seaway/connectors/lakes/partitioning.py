"""Sorts rows into partitions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from seaway.changes.arrays import Indices
from seaway.changes.fold import row_codes


def groups(keys: Sequence[Any]) -> Iterator[Indices]:
    """The rows of each distinct combination, in their order."""
    codes = row_codes(list(keys))
    return iter(np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]))
