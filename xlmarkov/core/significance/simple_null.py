"""The Monte Carlo test of a matrix that is given in full, made move by move."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.sampling import AliasTable, alias_table, draw
from xlmarkov.core.significance.monte_carlo import Scheme
from xlmarkov.core.significance.scoring import Scorer, score, sort_by_row


@dataclass(frozen=True)
class SimpleNullScheme(Scheme):
    """Moves are drawn from a given matrix, in runs with the given first rows and lengths."""

    table: AliasTable
    known: Flags
    starts: Ints
    lengths: Ints
    chained: bool
    """Whether a run is a path, whose row is its history as a number in base `size`."""
    scorer: Scorer

    @classmethod
    def of(cls, laws: Floats, starts: Ints, lengths: Ints, chained: bool) -> SimpleNullScheme:
        """`laws` is `(histories, states)`; `starts` and `lengths` are `(runs,)`."""
        scorer = Scorer.of(floats(laws).ravel(), int(lengths.sum()))
        known = ~np.isnan(laws[:, 0])
        return cls(alias_table(laws), known, ints(starts), ints(lengths), chained, scorer)

    @property
    def work(self) -> float:
        cache_misses = 4.0 * (self.table.size > 200_000)
        return (2 + cache_misses) * float(self.lengths.sum()) + 0.3 * len(self.known)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        result = np.empty((replicates, 2))
        design = (self.table, self.known, self.starts, self.lengths, self.chained)
        _draw(self.scorer.fresh(), *design, rng, result)
        return result


@kernel
def _draw(
    scorer: Scorer,
    table: AliasTable,
    known: Flags,
    starts: Ints,
    lengths: Ints,
    chained: bool,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    height, size = table.shape
    rows, cards, ordered = np.empty((3, lengths.sum()), np.uint32)
    bounds = np.empty(height + 1, np.int64)
    for result in results:
        move = 0
        for run, length in enumerate(lengths):
            row = starts[run]
            for _ in range(length):
                if not known[row]:
                    row = starts[int(rng.random() * len(starts))]
                state = draw(table, row, rng.random())
                rows[move], cards[move] = row, row * size + state
                if chained:
                    row = state if height == size else (row * size + state) % height
                move += 1
        loglik = 0.0
        for card in cards:
            loglik += np.log(scorer.chances[card])
        sort_by_row(rows, cards, bounds, ordered)
        score(scorer, ordered, bounds, loglik, result)
