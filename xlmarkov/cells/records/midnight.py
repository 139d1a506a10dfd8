"""Times of day with no date, in a log whose ids may run past midnight."""

import numpy as np

from xlmarkov.cells.block import Block
from xlmarkov.core.arrays import Flags, Floats, Ints, first, floats

_TICKS = 86_400e6  # Rounding to microseconds keeps equal times equal.
_PLAINLY_NIGHT = 0.75  # Times this far apart are near each other across midnight.


def past_midnight(block: Block, times: Floats, members: Ints) -> Floats:
    """The times in days, with one added for each midnight that has passed."""
    clock = np.rint(times % 1 * _TICKS) % _TICKS / _TICKS
    days = _by_row_order(clock, members)
    values = clock + (_by_clusters(block, clock, members) if days is None else days)
    distinct = np.unique(clock)
    pauses = np.diff(distinct, append=distinct[0] + 1)
    if values.max() >= 1 or pauses.max() > 0.5:
        # In a night's log, an id that starts after midnight comes after the others.
        starts = np.full(members.max() + 1, np.inf)
        np.minimum.at(starts, members, values)
        if pauses[-1] < pauses.max() > 0.25:
            values += (starts <= distinct[pauses.argmax()])[members]
    return floats(values - np.floor(values.min()))


def _by_row_order(clock: Floats, members: Ints) -> Floats | None:
    """Each row's day; None unless the rows run one way."""
    order = np.argsort(members, kind="stable")
    opening = np.append(True, np.diff(members[order]) != 0)
    steps = np.diff(clock[order], prepend=0) * ~opening
    ways = np.sign(steps[(steps != 0) & (abs(steps) < 0.5)])
    if not len(ways):
        ways = -np.sign(steps[abs(steps) > _PLAINLY_NIGHT])
    if len(np.unique(ways)) > 1:
        return None
    way = ways[0] if len(ways) else 1.0
    turns = np.cumsum(way * steps < 0)
    days = np.empty(len(clock))
    days[order] = way * (turns - np.maximum.accumulate(turns * opening))
    earliest = np.zeros(members.max() + 1)
    np.minimum.at(earliest, members, days)
    return floats(days - earliest[members])


def _by_clusters(block: Block, clock: Floats, members: Ints) -> Flags:
    """Which rows are on the second day, from where each id's times bunch."""
    order = np.lexsort((clock, members))
    owners = members[order][1:]
    gaps = np.diff(clock[order]) * (np.diff(members[order]) == 0)
    widest = np.zeros(members.max() + 1)
    np.maximum.at(widest, owners, gaps)
    crossing = widest > 1 - np.bincount(owners, gaps, len(widest))
    if (doubtful := crossing & (widest <= _PLAINLY_NIGHT)).any():
        raise block.error(
            "this id's times may or may not pass midnight, and the rows' order does not tell. "
            "Give the dates too, or put each id's rows in order.",
            first(doubtful[members]),
        )
    return np.asarray(crossing[members] & (clock < 0.5))
