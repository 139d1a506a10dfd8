"""Recovers paths from their counts of moves."""

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.counting import MISSING, Sequences


def paths_from_counts(tables: Floats, rng: np.random.Generator) -> Sequences:
    """For each of `(tables, states, states)`, a sequence with its counts and the fewest gaps."""
    # A path that ends where it began may have begun at any step, if its state is a common one.
    visits = tables.sum(axis=2)
    starts = np.argsort(rng.exponential(size=visits.shape) / (visits * visits.sum(axis=0)))
    return Sequences(*_trace(tables, ints(starts)), tables.shape[1])


@kernel
def _trace(tables: Floats, starts: Ints) -> tuple[Ints, Ints]:
    """Hierholzer's algorithm, with one more state that stands for a gap and balances the rest."""
    gap, bounds, written = tables.shape[1], np.zeros(len(tables) + 1, np.int64), 0
    room = 4 * int(np.rint(tables).sum() + len(tables))
    codes, trail = np.empty(room, np.int64), np.empty(room, np.int64)
    left, columns = np.zeros((gap + 1, gap + 1), np.int32), np.empty(gap + 1, np.int64)
    for k, table in enumerate(tables):
        surplus, columns[:] = np.zeros(gap, np.int64), 0
        for i in range(gap):
            for j in range(gap):
                left[i, j] = np.rint(table[i, j])
                surplus[i] += left[i, j]
                surplus[j] -= left[i, j]
        left[gap, :gap], left[:gap, gap] = np.maximum(surplus, 0), np.maximum(-surplus, 0)
        for turn in range(gap + 1):
            trail[0], depth, first = starts[k, turn - 1] if turn else gap, 0, written
            while depth >= 0:
                state = trail[depth]
                while columns[state] <= gap and left[state, columns[state]] == 0:
                    columns[state] += 1
                if columns[state] <= gap:
                    left[state, columns[state]] -= 1
                    depth += 1
                    trail[depth] = columns[state]
                else:
                    codes[written] = MISSING if state == gap else state
                    depth, written = depth - 1, written + 1
            if written > first + 1:
                codes[first:written] = codes[first:written][::-1].copy()
                codes[written], written = MISSING, written + 1
            else:
                written = first
        codes[written], written = MISSING, written + 1
        bounds[k + 1] = written
    return codes[:written], bounds
