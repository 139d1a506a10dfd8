"""G2 and X2 from a list of moves, at a cost that does not grow with the table.

Each move is held as a card: the number of its cell under the null, whose chance is `chances[card]`.
"""

from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov.core.arrays import Array, Floats, Ints, ints
from xlmarkov.core.backend.compiling import inlined


class Scorer(NamedTuple):
    """What `score` looks up. `chances` and `tally` are `(cards,)`."""

    chances: Floats
    entropies: Floats
    """n log n, for every count up to the number of moves."""
    tally: Array
    """Scratch space for each card, which is left at 0."""

    @classmethod
    def of(cls, chances: Floats, moves: int) -> Scorer:
        """A scorer for data sets of this many moves. Take a `fresh` one to use it."""
        counts = np.arange(moves + 1.0)
        return cls(chances, scipy.special.xlogy(counts, counts), np.empty(0, np.int32))

    def fresh(self) -> Scorer:
        """A copy with its own scratch space, for one thread."""
        return self._replace(tally=np.zeros(len(self.chances), np.int32))


@inlined
def score(scorer: Scorer, cards: Array, bounds: Ints, loglik: float, result: Floats) -> None:
    """Write G2 and X2 to `result`, `(2,)`, for `cards`, `(moves,)`, that lie row by row.

    `bounds` is `(rows + 1,)`, and `loglik` is the cards' own under the null.
    """
    chances, entropies, tally = scorer
    ratio = pearson = 0.0
    for row in range(len(bounds) - 1):
        start, stop = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        if start < stop:
            for move in range(start, stop):
                tally[cards[move]] += 1
            entropy = squares = 0.0
            for move in range(start, stop):
                count, tally[cards[move]] = tally[cards[move]], 0
                entropy += entropies[np.uint64(count)]
                squares += float(count) * count / chances[cards[move]]
            ratio += entropy - entropies[stop - start]
            pearson += squares / (stop - start)
    result[0], result[1] = 2 * (ratio - loglik), pearson - len(cards)


@inlined
def sort_by_row(rows: Array, cards: Array, bounds: Ints, ordered: Array) -> None:
    """Counting sort of `cards`, `(moves,)`, into `ordered`. Fills in `bounds`, `(rows + 1,)`."""
    bounds[:] = 0
    for row in rows:
        bounds[row] += 1
    for row in range(1, len(bounds)):
        bounds[row] += bounds[row - 1]
    for move in range(len(rows)):
        bounds[rows[move]] -= 1
        ordered[np.uint64(bounds[rows[move]])] = cards[move]


def bounds_from(sizes: Array) -> Ints:
    """Where runs of these `(runs,)` sizes start and stop, `(runs + 1,)`."""
    return ints(np.append(0, np.cumsum(sizes)))


class FilledCells(NamedTuple):
    """The cells of a table that hold moves. Each field is `(cells,)`."""

    rows: Ints
    columns: Ints
    counts: Ints


def filled_cells(table: Floats) -> FilledCells:
    """The row, column and count of each cell that is not empty."""
    cells = np.flatnonzero(table.ravel() > 0)
    counts = ints(np.ceil(table.ravel()[cells]))
    return FilledCells(cells // table.shape[1], cells % table.shape[1], counts)
