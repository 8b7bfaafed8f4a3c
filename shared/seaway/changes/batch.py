"""The changes of one table, in source order. A log gives text; a transform's columns have their Arrow types."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
import numpy.typing as npt
import pyarrow.compute as pc

from seaway.changes.arrays import Indices, Mask, Text, numpy_mask, take


class Op(IntEnum):
    INSERT = 0
    UPDATE = 1
    DELETE = 2
    TRUNCATE = 3


@dataclass(frozen=True)
class ChangeBatch:
    ops: npt.NDArray[np.uint8]
    commits: Indices  # With the ordinal, a change's position in the log.
    ordinals: Indices
    transactions: Indices
    commit_times_us: Indices
    before: dict[str, Text]  # For updates and deletes: the key, or the whole row where the log has it.
    after: dict[str, Text]  # For inserts and updates. A value that is unchanged is null here.
    unchanged: dict[str, Mask]  # Only for columns where some update left the value out.
    whole_old_rows: bool = True  # False if a session logged less of them than its table's `full_images` promises.

    def __len__(self) -> int:
        return len(self.ops)

    @property
    def size_bytes(self) -> int:
        return sum(values.nbytes for image in (self.before, self.after) for values in image.values())

    def rows(self, rows: Indices) -> Self:
        return replace(
            self,
            ops=self.ops[rows],
            commits=self.commits[rows],
            ordinals=self.ordinals[rows],
            transactions=self.transactions[rows],
            commit_times_us=self.commit_times_us[rows],
            before={name: take(values, rows) for name, values in self.before.items()},
            after={name: take(values, rows) for name, values in self.after.items()},
            unchanged={name: mask[rows] for name, mask in self.unchanged.items() if mask[rows].any()},
        )

    def partial(self) -> Mask:
        """The updates that left out some value."""
        mask = np.zeros(len(self), bool)
        for unchanged in self.unchanged.values():
            mask |= unchanged
        return mask

    def key_changes(self, key: tuple[str, ...]) -> Mask:
        moved = np.zeros(len(self), bool)
        for name in key:
            differs = pc.not_equal(self.before[name], self.after[name])
            moved |= numpy_mask(pc.and_kleene(pc.is_valid(differs), differs))
        updates: Mask = self.ops == Op.UPDATE
        return moved & updates
