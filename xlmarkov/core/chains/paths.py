"""Recovers a path from its counts of moves."""

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, ints
from xlmarkov.core.chains.counting import Sequences
from xlmarkov.core.compiling import kernel


def paths_behind(tables: Floats, rng: np.random.Generator) -> Sequences | None:
    """A path with the counts of each table, if every table has one."""
    surplus = tables.sum(axis=2) - tables.sum(axis=1)
    if (abs(surplus).sum(axis=1) > 2).any() or (tables != np.rint(tables)).any():
        return None
    # A path that ends where it began may have begun at any step, if its state is a common one.
    visits = tables.sum(axis=2)
    arrivals = rng.exponential(size=visits.shape) / (visits * visits.sum(axis=0))
    starts = np.where(surplus.any(axis=1), surplus.argmax(axis=1), arrivals.argmin(axis=1))
    bounds = ints(np.append(0, np.cumsum(tables.sum(axis=(1, 2)) + 1)))
    codes = np.empty(bounds[-1], np.int64)
    if not _trace(ints(tables), ints(starts), bounds, codes):
        return None
    return Sequences(codes, bounds, tables.shape[1])


@kernel
def _trace(tables: Ints, starts: Ints, bounds: Ints, codes: Ints) -> bool:
    """Hierholzer's algorithm. It empties the tables, and fails on one that is not connected."""
    size, trail = tables.shape[1], np.empty(len(codes), np.int64)
    for k, table in enumerate(tables):
        columns, depth, unwritten = np.zeros(size, np.int64), 0, bounds[k + 1]
        trail[0] = starts[k]
        while depth >= 0:
            state = trail[depth]
            while columns[state] < size and table[state, columns[state]] == 0:
                columns[state] += 1
            if columns[state] < size:
                table[state, columns[state]] -= 1
                depth += 1
                trail[depth] = columns[state]
            else:
                depth, unwritten = depth - 1, unwritten - 1
                codes[unwritten] = state
        if unwritten > bounds[k]:
            return False
    return True
