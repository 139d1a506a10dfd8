"""Bootstrap intervals for any function of a transition matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import scipy

from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, floats, normalized
from xlmarkov.core.chains.counting import Counts, Sequences, single_states
from xlmarkov.core.inference import critical_t
from xlmarkov.core.parallel import shares, spread

MOST_CELLS_TRIED = 900
_CHUNK = 2_000_000


class Design(Protocol):
    @property
    def work(self) -> float: ...

    def tables(
        self, laws: Floats, replicates: int, rng: np.random.Generator
    ) -> Iterator[Counts]: ...


@dataclass(frozen=True)
class Members:
    """The cluster bootstrap: whole sequences are drawn, which respects their differences."""

    kinds: scipy.sparse.csr_array
    """The flat table of counts (rows) of each kind of member."""
    frequencies: Floats
    size: int

    @classmethod
    def of(cls, sequences: Sequences, weights: Floats | None = None) -> "Members":
        codes, size, steps = sequences.codes, sequences.size, np.flatnonzero(sequences.moves())
        members = np.searchsorted(sequences.bounds, steps, "right") - 1
        entries = np.ones(len(steps)) if weights is None else weights[steps]
        places = (members, codes[steps] * size + codes[steps + 1])
        tables = scipy.sparse.csr_array((entries, places), (len(sequences.bounds) - 1, size**2))
        # Members with the same counts are drawn as one kind, found by a random projection.
        keys = tables @ np.random.default_rng(0).random((size**2, 2)) @ [1, 1j]
        used = np.flatnonzero(keys)
        _, examples, frequencies = np.unique(keys[used], return_index=True, return_counts=True)
        return cls(tables[used[examples]].T.tocsr(), floats(frequencies), size)

    @property
    def work(self) -> float:
        return float(0.1 * self.kinds.nnz + min(self.frequencies.sum(), 8 * len(self.frequencies)))

    @property
    def effective_count(self) -> float:
        """Kish's count of members: fewer than there are, if some weigh far more than others."""
        totals = self.kinds.sum(axis=0)
        return float((self.frequencies @ totals) ** 2 / (self.frequencies @ totals**2))

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        count, kinds = int(self.frequencies.sum()), len(self.frequencies)
        kind_of = np.repeat(np.arange(kinds), self.frequencies.astype(int))
        for _ in range(replicates):
            if count > 8 * kinds:
                chosen = rng.multinomial(count, self.frequencies / count)
            else:
                chosen = np.bincount(kind_of[rng.integers(count, size=count)], minlength=kinds)
            yield Counts(single_states(self.size), (self.kinds @ chosen).reshape(1, -1, self.size))

    def tail(self, level: float) -> float:
        """Percentiles of few members are too narrow: widen them as a t interval is."""
        count = max(self.effective_count, 2.0)
        reach = critical_t(level, count - 1) * (count / (count - 1)) ** 0.5
        return float(scipy.special.ndtr(-reach))


class Intervals(NamedTuple):
    errors: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Bootstrap:
    """`quantity` gives chances, or mean `times`, for any matrix."""

    quantity: Callable[[Floats], Floats]
    times: bool
    matrix: Floats
    counts: Floats
    possible: Flags
    """The moves that could happen, seen or not."""

    def intervals(self, design: Design, replicates: int, tail: float, seed: int) -> Intervals:
        """Percentile limits, widened by the most that one more move could do (Fay and Feuer).

        Resampling never makes a move that was not seen. With the widening, the limits for a
        rare move come near to Clopper and Pearson's.
        """
        values = np.vstack(spread(partial(self._resampled, design), shares(replicates, seed)))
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
        if not self.times:
            return Intervals(errors, lower, upper)
        moving = self.quantity(self.matrix).ravel() > 0
        return Intervals(errors, moving / upper, np.where(moving, 1 / lower, 0.0))

    def _bounded(self, values: Floats) -> Floats:
        """Times as rates, which lie between 0 and 1 as chances do, even if a time is infinite."""
        return 1 / np.maximum(values, 1) if self.times else values

    def _resampled(self, design: Design, lot: tuple[int, np.random.Generator]) -> Floats:
        drawn: list[Floats] = []
        for batch in design.tables(normalized(self.counts), *lot):
            for table in batch.table:
                progress.report(len(drawn) / lot[0])
                matrix, seen = self.matrix.copy(), table.sum(axis=1) > 0
                matrix[batch.histories[seen, 0]] = normalized(table[seen])
                drawn.append(self.quantity(matrix).ravel())
        return floats(drawn)

    def _reach_of_one_move(self) -> tuple[Floats, Floats, Floats]:
        """Each entry, and how far one more move could lower it and raise it.

        Rows are independent, so their reaches add in squares.
        """
        centre = self._bounded(self.quantity(self.matrix).ravel())
        share = 1 / (self.counts.sum(axis=1, keepdims=True) + 1)
        squares = np.zeros((2, len(centre)))
        for choices in self._extra_moves():
            reach = np.zeros(squares.shape)
            for added in choices:
                progress.report(1.0)
                kept = 1 - share * added.any(axis=1, keepdims=True)
                change = self._bounded(self.quantity(self.matrix * kept + share * added).ravel())
                reach = np.fmax(reach, [centre - change, change - centre])
            squares += reach**2
        return centre, np.sqrt(squares[0]), np.sqrt(squares[1])

    def _extra_moves(self) -> Iterator[Iterator[Flags]]:
        """For each row, its moves; among many states, one from every row into the same state."""
        codes = np.arange(len(self.matrix))
        if self.possible.sum() > MOST_CELLS_TRIED:
            yield (self.possible & (codes == end) for end in codes)
            return
        for row, ends in enumerate(self.possible):
            yield (np.outer(codes == row, codes == end) for end in np.flatnonzero(ends))
