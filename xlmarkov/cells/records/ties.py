"""Which of the rows with one id and time counts."""

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, ints

_STRAYS = 0.1  # The share of steps, or of ids, that may go against a file's order.
_OWN_STEPS = 3  # For an id's direction to outweigh the file's.


def newest_first(times: Floats, members: Ints) -> Flags:
    """Whether each member's rows run back in time. Shuffled rows show no direction."""
    order = np.argsort(members, kind="stable")
    owners, steps = members[order][1:], np.diff(times[order]) * (np.diff(members[order]) == 0)
    ups, downs = (
        np.bincount(owners[way], minlength=members.max() + 1) for way in (steps > 0, steps < 0)
    )
    moves, back = ups + downs, (downs > 0) & (ups == 0)
    if not moves.any():
        across = np.diff(times)
        return np.full(len(moves), (across <= 0).all() and across.any(), bool)
    if min(ups.sum(), downs.sum()) <= _STRAYS * moves.sum():
        own = (ups * downs == 0) & (moves >= _OWN_STEPS)
        return np.asarray(np.where(own, back, downs.sum() > ups.sum()))
    shuffled = np.count_nonzero(ups * downs) > _STRAYS * np.count_nonzero(moves > 1)
    return np.asarray(back & (not shuffled))


def beside(tied: Flags, marked: Flags) -> Flags:
    """The rows that share their id and time with a marked one."""
    return np.asarray(np.logical_or.reduceat(marked, np.flatnonzero(~tied))[np.cumsum(~tied) - 1])


def winners(tied: Flags, backward: Flags, preferred: Flags) -> Ints:
    """One row from each run of `tied` ones: the latest that is `preferred`, or else the latest.

    Each argument is by row, and `tied` flags those that share their time with the row before.
    """
    rows, count = np.arange(len(tied)), len(tied)
    ranks = np.where(backward, count - 1 - rows, rows) + count * preferred
    starts = np.flatnonzero(~tied)
    best = np.maximum.reduceat(ranks, starts) % count
    return ints(np.where(backward[starts], count - 1 - best, best))
