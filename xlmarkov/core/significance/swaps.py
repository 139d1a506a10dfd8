"""The exact conditional test of quasi-independence, by Markov chain Monte Carlo."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Floats, Ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.chains.counting import Counts
from xlmarkov.core.significance.monte_carlo import Scheme
from xlmarkov.core.significance.scoring import Scorer, bounds_from, filled_cells, score

_MOST_SWAPS = 1_000_000


@dataclass(frozen=True)
class SwapScheme(Scheme):
    """Next states are passed round among moves, wherever no forbidden move results.

    Every replicate sets out from one hub, which was reached from the data by swapping backwards.
    That keeps the test exact however slowly the swaps mix (Besag and Clifford's parallel method).
    """

    rows: Array
    hub: Array
    bounds: Ints
    allowed: Array
    """A bit for each cell, which keeps a large table in the processor's cache."""
    sweeps: int
    size: int
    scorer: Scorer
    loglik: float

    @classmethod
    def of(cls, counts: Counts, expected: Floats, allowed: Flags, seed: int) -> SwapScheme:
        """Swap from the data to a hub. `expected` and `allowed` are `(histories, states)`."""
        rows, ends, times = filled_cells(counts.table)
        totals, moves = np.bincount(rows, times, len(allowed)), int(times.sum())
        chances = (expected / totals[:, None]).ravel()
        loglik = float(times @ np.log(chances[rows * counts.size + ends]))
        origins, hub = (np.repeat(each.astype(np.uint32), times) for each in (rows, ends))
        # The number of sweeps may depend on the margins, but not on how the moves are paired.
        columns = np.bincount(ends, times, counts.size)
        accepted = (np.einsum("i,ij,j", totals, allowed, columns) / moves**2) ** 2
        sweeps = int(np.clip(np.ceil(np.log(0.05) / np.log1p(-0.99 * accepted)), 1, 20))
        sweeps = round(sweeps * (1 + 2000 / counts.size**4))  # Of few states, most swaps are idle.
        sweeps = min(sweeps, max(_MOST_SWAPS // moves, 1))
        bits = np.packbits(allowed, axis=1, bitorder="little")
        _swap(origins, hub, bits, sweeps, True, np.random.default_rng(seed))
        scorer = Scorer.of(chances, moves)
        return cls(origins, hub, bounds_from(totals), bits, sweeps, counts.size, scorer, loglik)

    @property
    def work(self) -> float:
        return (1.2 * self.sweeps + 0.6) * len(self.rows)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        result = np.empty((replicates, 2))
        design = (self.rows, self.hub, self.bounds, self.allowed, self.sweeps, self.size)
        _swap_from_hub(self.scorer.fresh(), *design, self.loglik, rng, result)
        return result


@inlined
def _has(bits: Array, row: int, column: int) -> bool:
    return bool(bits[row, column >> 3] >> (column & 7) & 1)


@kernel
def _swap(
    rows: Array, ends: Array, allowed: Array, sweeps: int, backward: bool, rng: np.random.Generator
) -> None:
    """Some tables can be reached only by a swap among three moves, so a quarter are such."""
    moves = len(rows)
    for _ in range(sweeps):
        for turn in range(moves):
            a, scaled = moves - 1 - turn if backward else turn, rng.random() * moves
            b = int(scaled)
            c = b if scaled - b < 0.75 else int(rng.random() * moves)
            if a in (b, c) or not _has(allowed, rows[a], ends[b]):
                continue
            if not _has(allowed, rows[c], ends[a]):
                continue
            if b == c:
                ends[a], ends[b] = ends[b], ends[a]
            elif _has(allowed, rows[b], ends[c]):
                ends[a], ends[b], ends[c] = ends[b], ends[c], ends[a]


@kernel
def _swap_from_hub(
    scorer: Scorer,
    rows: Array,
    hub: Array,
    bounds: Ints,
    allowed: Array,
    sweeps: int,
    size: int,
    loglik: float,
    rng: np.random.Generator,
    results: Floats,
) -> None:
    for result in results:
        cards = hub.copy()
        _swap(rows, cards, allowed, sweeps, False, rng)
        for move in range(len(cards)):
            cards[move] += rows[move] * size
        score(scorer, cards, bounds, loglik, result)
