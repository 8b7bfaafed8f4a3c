"""A cut says which logged changes a table's target already has: `snapshot`, or `snapshot@commit:ordinal`."""

import numpy as np

from seaway.changes.arrays import Indices, Mask


def seen_by(snapshot: str, transactions: Indices) -> Mask:
    """Which of these committed transactions a snapshot holds. The log has only the low 32 bits of their ids."""
    _, first_unseen, running = snapshot.split(":")
    before: Mask = (transactions - int(first_unseen)) % 2**32 >= 2**31
    return before & ~np.isin(transactions, [int(xid) % 2**32 for xid in running.split(",") if xid])


def held_by(cut: str, transactions: Indices, commits: Indices, ordinals: Indices) -> Mask:
    snapshot, _, place = cut.partition("@")
    held = seen_by(snapshot, transactions) if snapshot else np.zeros(len(transactions), bool)
    if place:
        commit, ordinal = map(int, place.split(":"))
        held |= (commits < commit) | ((commits == commit) & (ordinals <= ordinal))
    return held


def extended(cut: str, commit: int, ordinal: int) -> str:
    """By the change at this place, and all before it."""
    return f"{cut.partition('@')[0]}@{commit}:{ordinal}"
