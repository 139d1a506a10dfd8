"""The permutation test of equal rows, made move by move."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.chains.counting import Counts, rank
from xlmarkov.core.significance.monte_carlo import Scheme
from xlmarkov.core.significance.scoring import Scorer, bounds_from, filled_cells, score


@dataclass(frozen=True)
class PooledMoves:
    """The observed moves as `cards`, `(moves,)`, in a stack for each pool, lying row by row."""

    cards: Array
    stacks: Ints
    rows: Ints
    """The bounds of the rows, as `stacks` holds those of the pools."""
    pools: Ints
    ends: Ints
    """Each card's pool and next state."""
    scorer: Scorer
    loglik: float

    @classmethod
    def of(cls, counts: Counts, pools: Ints) -> PooledMoves:
        """`pools` gives the pool of each row, `(histories,)`."""
        rows, ends, times = filled_cells(counts.table)
        by_pool = np.argsort(pools[rows], kind="stable")
        rows, ends, times = rows[by_pool], ends[by_pool], times[by_pool]
        keys, card = rank(pools[rows] * counts.size + ends)
        owners, copies = keys // counts.size, np.bincount(card, times)
        heights = np.bincount(owners, copies, pools.max() + 1)
        chances = copies / heights[owners]
        return cls(
            np.repeat(card.astype(np.uint32), times),
            bounds_from(heights),
            bounds_from(times)[np.flatnonzero(np.diff(rows, prepend=-1, append=-1))],
            owners,
            keys % counts.size,
            Scorer.of(chances, int(times.sum())),
            float(copies @ np.log(chances)),
        )


@dataclass(frozen=True)
class PermutationScheme(Scheme):
    """The next states are permuted among the rows of each pool, which keeps all totals."""

    deck: PooledMoves

    @property
    def work(self) -> float:
        return 0.45 * len(self.deck.cards) + len(self.deck.rows)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        deck, result = self.deck, np.empty((replicates, 2))
        _permute(
            deck.scorer.fresh(), deck.cards.copy(), deck.stacks, deck.rows, deck.loglik, rng, result
        )
        return result


@kernel
def _permute(
    scorer: Scorer,
    cards: Array,
    stacks: Ints,
    rows: Ints,
    loglik: float,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    for result in results:
        for pool in range(len(stacks) - 1):
            shuffle(cards, stacks[pool], stacks[pool + 1], rng)
        score(scorer, cards, rows, loglik, result)


@inlined
def shuffle(items: Array, start: int, stop: int, rng: np.random.Generator) -> None:
    """The Fisher-Yates shuffle of `items[start:stop]`, in place."""
    for place in range(start, stop - 1):
        here, other = np.uint64(place), np.uint64(place + int(rng.random() * (stop - place)))
        items[here], items[other] = items[other], items[here]
