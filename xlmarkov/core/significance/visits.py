"""The test of the visits in windows, which may be dependent and have been used to fit the chain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats, normalized
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains import sums
from xlmarkov.core.sampling import AliasTable, alias_table, draw
from xlmarkov.core.significance.chi_square import g2_and_x2, pool_thin_cells
from xlmarkov.core.significance.monte_carlo import (
    Scheme,
    Significance,
    replicate,
    salted,
    significance,
)

_FEWEST_STEPS, _MOST_STEPS = 50_000, 3_000_000
_MOST_REFIT_WORK = 2e6
_PRIOR = 1e-6  # Moves from the given matrix, which stand in for a row that a record never left.


@dataclass(frozen=True)
class VisitTest:
    """Goodness of fit of the `counts` of windows with 0, 1, ... visits to their `law`.

    Both are `(length + 1,)`. `matrix` is `(states, states)`; `start` and `targets` are `(states,)`.
    """

    matrix: Floats
    start: Floats
    targets: Flags
    law: Floats
    counts: Floats
    fitted: int
    """How many parameters were estimated from the counts."""

    @property
    def expected(self) -> Floats:
        """The expected counts, `(length + 1,)`."""
        return floats(self.law * self.counts.sum())

    @cached_property
    def _pools(self) -> Ints:
        return pool_thin_cells(self.expected)

    @property
    def cells(self) -> int:
        """How many cells are left once the thin ones are pooled."""
        return int(self._pools[-1]) + 1

    @property
    def df(self) -> int:
        """The degrees of freedom."""
        return self.cells - 1 - self.fitted

    @property
    def impossible(self) -> bool:
        """Whether the law rules out a count that was observed."""
        return bool(self.counts[self.law == 0].any())

    def significance(self, records: int | None, replicates: int | None, seed: int) -> Significance:
        """Unless `records` is known, it must hold for one record and for windows that lie apart."""
        pooled, expected = (
            floats(np.bincount(self._pools, each)[None, None])
            for each in (self.counts, self.expected)
        )
        statistics = g2_and_x2(pooled, pooled, expected)[0]
        if self.impossible:
            return significance(statistics + np.inf, self.df)
        drawn, windows, seed = [], self.counts.sum(), salted(seed, self.counts)
        for count in [records] if records else [1, windows]:
            scheme = WindowScheme.of(
                self.matrix, self.start, self.targets, self.law, windows, count, self.fitted
            )
            observed = scheme.scores(self.counts[None], self.law)[0]
            drawn.append(replicate(scheme, observed, replicates, seed))
        return significance(statistics, self.df, drawn)


@dataclass(frozen=True)
class WindowScheme(Scheme):
    """A parametric bootstrap of records that hold `windows` windows in all."""

    matrix: Floats
    table: AliasTable
    """The rows of the matrix, and lastly the stationary law."""
    targets: Flags
    length: int
    windows: int
    records: int
    cells: Ints
    """The pooled cell of each number of visits."""
    law: Floats
    refit: bool

    @classmethod
    def of(
        cls,
        matrix: Floats,
        start: Floats,
        targets: Flags,
        law: Floats,
        windows: float,
        records: float,
        fitted: int,
    ) -> WindowScheme:
        """A scheme for the arrays of a `VisitTest`, which may draw fewer windows than it has.

        Past a few hundred times the chain's memory, more windows do not change the null law.
        """
        length, size, memory = len(law) - 1, len(matrix), 1.0
        if windows * length > _FEWEST_STEPS:
            scores = np.broadcast_to(floats(targets), matrix.shape)
            moments = sums.moments(matrix, start, scores, np.zeros(matrix.shape), 1)
            memory = np.fmax(moments.asymptotic_variance / np.float64(moments.variance), 1)
        steps = np.clip(max(300 * memory, 200 * length, 20 * fitted), _FEWEST_STEPS, _MOST_STEPS)
        drawn = int(min(windows, steps // length))
        # Fitting only shrinks G2, so leaving it out errs on the safe side.
        free = int(np.count_nonzero(matrix)) - size
        refit = 0 < free <= fitted and _refit_work(length, size) <= _MOST_REFIT_WORK
        return cls(
            matrix,
            alias_table(np.vstack([matrix, start])),
            targets,
            length,
            drawn,
            int(np.clip(round(records * drawn / windows), 1, drawn)),
            pool_thin_cells(law * drawn),
            law,
            refit,
        )

    @property
    def work(self) -> float:
        refit = self.refit * _refit_work(self.length, len(self.matrix))
        return 0.6 * self.windows * (self.length + 1) + refit

    def scores(self, counts: Floats, laws: Floats) -> Floats:
        """G2 and X2, `(replicates, statistics)`, of `(replicates, length + 1)` counts and laws.

        A fitted matrix says nothing of its own about the mean number of visits, yet misses it by
        far more from many records than from one. So a third score is G2 with the mean matched.
        """
        edges = np.flatnonzero(np.diff(self.cells, prepend=-1))
        pooled, expected = (
            floats(np.add.reduceat(each, edges, axis=1)[:, None])
            for each in (counts, laws * counts.sum(axis=1, keepdims=True))
        )
        scores = g2_and_x2(pooled, pooled, expected)
        if not self.refit or len(edges) < 3:
            return scores
        visits = np.add.reduceat(self.law * np.linspace(0, 1, len(self.law)), edges)
        matched = _tilted(pooled, expected, visits / np.add.reduceat(self.law, edges))
        return np.column_stack([scores, g2_and_x2(pooled, pooled, matched)[:, 0]])

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        size, counts = len(self.matrix), np.zeros((replicates, self.length + 1))
        moves = np.zeros((replicates, size, size)) if self.refit else None
        _record(self.table, self.targets, self.windows, self.records, rng, counts, moves)
        if moves is None:
            return self.scores(counts, self.law)
        fits = normalized(moves + _PRIOR * self.matrix)
        balance = np.swapaxes(np.eye(size) - fits + 1, 1, 2)
        starts = np.linalg.solve(balance, np.ones((replicates, size, 1)))[:, :, 0]
        return self.scores(counts, _laws(fits, self.targets, self.length, np.maximum(starts, 0)))


def _tilted(counts: Floats, expected: Floats, values: Floats) -> Floats:
    """The expected counts times exp(t values), with t such that the means agree (Newton)."""
    total = counts.sum(axis=-1, keepdims=True)
    target, shares = counts @ values / total[..., 0], normalized(expected)
    for _ in range(12):
        mean = shares @ values
        step = (target - mean) / (shares @ values**2 - mean**2 + 1e-12)
        shares = normalized(shares * np.exp(np.clip(step, -2, 2)[..., None] * values))
    return floats(shares * total)


def _refit_work(length: int, size: int) -> float:
    return size**2 * (length**2 / 40 + size / 30 + 5)


@kernel
def _record(
    table: AliasTable,
    targets: Flags,
    windows: int,
    records: int,
    rng: np.random.Generator,
    counts: Floats,
    moves: Floats | None,
) -> None:
    size, length = len(targets), counts.shape[1] - 1
    for k in range(len(counts)):
        for record in range(records):
            state = size
            for _ in range((windows + record) // records):
                visits = 0
                for _ in range(length):
                    following = draw(table, state, rng.random())
                    if moves is not None and state < size:
                        moves[k, state, following] += 1.0
                    state = following
                    visits += targets[state]
                counts[k, visits] += 1.0


@kernel
def _laws(matrices: Floats, targets: Flags, length: int, starts: Floats) -> Floats:
    """`sums.visit_law` for many small matrices."""
    size, laws = len(targets), np.zeros((len(matrices), length + 1))
    joint, moved = np.empty((size, length + 1)), np.empty((size, length + 1))
    for k, matrix in enumerate(matrices):
        joint[:, 0] = starts[k]
        for step in range(1, length + 1):
            for j in range(size):
                moved[j, : step + 1] = 0.0
                into = moved[j, int(targets[j]) :]
                for i in range(size):
                    chance, source = matrix[i, j], joint[i]
                    for visits in range(step):
                        into[visits] += chance * source[visits]
            joint, moved = moved, joint
        for i in range(size):
            laws[k] += joint[i]
    return laws
