"""Bootstrap intervals for any function of a transition matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, floats, normalized
from xlmarkov.core.chains import evolution, graph, hitting, linear, roots
from xlmarkov.core.chains.resampling import ClusterBootstrap, Design
from xlmarkov.core.parallel import Lot, lots, spread
from xlmarkov.errors import About

_MOST_CELLS_TRIED = 900
_CHUNK = 2_000_000


class Quantity(NamedTuple):
    """A function of a `(states, states)` matrix, whose entries are chances or else mean `times`."""

    of: Callable[[Floats], Floats]
    times: bool = False


PASSAGE_TIMES = Quantity(hitting.passage_times, times=True)


def stationary_law(start: Floats) -> Quantity:
    """The long-run law, `(states,)`. `start` matters if a resample has several closed classes."""
    return Quantity(lambda matrix: linear.long_run(matrix, graph.classify(matrix), start))


def absorption_chances(classes: graph.Classes) -> Quantity:
    """`(transient states, closed classes)`: the estimate's, even if a resample loses an exit."""
    return Quantity(lambda matrix: linear.class_chances(matrix, classes)[~classes.recurrent])


def matrix_power(estimate: Floats, n: float) -> Quantity:
    """The matrix for `n` steps. A resample needs no search for a root, and is never refused."""
    fitted = evolution.power(estimate, n)
    return Quantity(lambda it: fitted if it is estimate else roots.repaired_power(it, n))


def require_affordable(states: int, replicates: int) -> None:
    """Refuse if computing a quantity of every resample would take too long."""
    extra_moves = min(states**2, _MOST_CELLS_TRIED + states)
    limits.require_work(About.EFFORT, (replicates + extra_moves) * (states**3 + 3e5))


class Intervals(NamedTuple):
    """Standard errors and limits for the flattened quantity, each `(entries,)`."""

    errors: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class PercentileBootstrap:
    """Intervals for a quantity of the estimated `matrix`. The arrays are `(states, states)`."""

    quantity: Quantity
    matrix: Floats
    counts: Floats
    possible: Flags
    """The moves that could happen, seen or not."""

    def intervals(self, design: Design, replicates: int, level: float, seed: int) -> Intervals:
        """Percentile limits, widened by the most that one more move could do (Fay and Feuer).

        Resampling never makes a move that was not seen. With the widening, the limits for a
        rare move come near to Clopper and Pearson's.
        """
        limits.require_work(About.EFFORT, replicates * 20 * design.work)
        tail = design.tail(level) if isinstance(design, ClusterBootstrap) else (1 - level) / 2
        values = np.vstack(spread(partial(self._resampled, design), lots(replicates, seed)))
        centre, falls, rises = self._reach_of_one_move()
        # The weight of one more move is exponential, as each seen one's is in a Bayesian bootstrap.
        more = -np.log((np.arange(replicates) + 0.5) / replicates)
        more = np.random.default_rng(seed).permutation(more)[:, None]
        outside = max(int(tail * (replicates + 1) + 1e-9) - 1, 0)
        errors, lower, upper = np.empty((3, values.shape[1]))
        for start in range(0, values.shape[1], width := max(_CHUNK // replicates, 1)):
            part = slice(start, start + width)
            errors[part], bounded = (
                values[:, part].std(axis=0, ddof=1),
                self._bounded(values[:, part]),
            )
            lower[part] = np.sort(bounded - more * falls[part], axis=0)[outside]
            upper[part] = np.sort(bounded + more * rises[part], axis=0)[-1 - outside]
        lower, upper = (
            np.clip(np.minimum(lower, centre), 0, 1),
            np.clip(np.maximum(upper, centre), 0, 1),
        )
        if not self.quantity.times:
            return Intervals(errors, lower, upper)
        moving = self.quantity.of(self.matrix).ravel() > 0
        return Intervals(errors, moving / upper, np.where(moving, 1 / lower, 0.0))

    def _bounded(self, values: Floats) -> Floats:
        """Times as rates, which lie between 0 and 1 as chances do, even if a time is infinite."""
        return 1 / np.maximum(values, 1) if self.quantity.times else values

    def _resampled(self, design: Design, lot: Lot) -> Floats:
        drawn: list[Floats] = []
        for batch in design.tables(normalized(self.counts), *lot):
            for table in batch.table:
                progress.report(len(drawn) / lot.replicates)
                matrix, seen = self.matrix.copy(), table.sum(axis=1) > 0
                matrix[batch.histories[seen, 0]] = normalized(table[seen])
                drawn.append(self.quantity.of(matrix).ravel())
        return floats(drawn)

    def _reach_of_one_move(self) -> tuple[Floats, Floats, Floats]:
        """Each entry, and how far one more move could lower it and raise it.

        Rows are independent, so their reaches add in squares.
        """
        centre = self._bounded(self.quantity.of(self.matrix).ravel())
        share = 1 / (self.counts.sum(axis=1, keepdims=True) + 1)
        squares = np.zeros((2, len(centre)))
        for choices in self._extra_moves():
            reach = np.zeros(squares.shape)
            for added in choices:
                progress.report(1.0)
                kept = 1 - share * added.any(axis=1, keepdims=True)
                change = self._bounded(self.quantity.of(self.matrix * kept + share * added).ravel())
                reach = np.fmax(reach, [centre - change, change - centre])
            squares += reach**2
        return centre, np.sqrt(squares[0]), np.sqrt(squares[1])

    def _extra_moves(self) -> Iterator[Iterator[Flags]]:
        """For each row, its moves; among many states, one from every row into the same state."""
        codes = np.arange(len(self.matrix))
        if self.possible.sum() > _MOST_CELLS_TRIED:
            yield (self.possible & (codes == end) for end in codes)
            return
        for row, ends in enumerate(self.possible):
            yield (np.outer(codes == row, codes == end) for end in np.flatnonzero(ends))
