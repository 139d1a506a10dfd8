"""Blocked forward-backward: the recursions over data, in cache-sized blocks, on up to two threads.

Many sequences are simply shared out. One long sequence is filtered from both ends, which meet at
a junction: the recursion from the far end is the forward one, with the matrices transposed.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, normalized
from xlmarkov.core.backend.lanes import lanes_for
from xlmarkov.core.hidden import markov
from xlmarkov.core.hidden.markov import History, Junction, PackedChain, Span, Tallies
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Likelihoods, Observations
from xlmarkov.core.threads import both
from xlmarkov.errors import About

BLOCK_ENTRIES = 60_000
THREADED_ENTRIES = 250_000

# glibc hands freed memory back until it has seen a block this large freed. Taking fresh pages for
# every pass would cost three times the arithmetic. This block is never touched.
np.empty(4_000_000)


class ImpossibleError(Exception):
    """No path of the model explains the data up to `step`."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step


class Batch(NamedTuple):
    """One block of steps, their likelihoods, and their sequences' bounds counted from its start."""

    steps: slice
    likelihoods: Likelihoods
    bounds: Ints


def batches(
    model: HiddenModel, data: Observations, start: int, stop: int, scaled: bool = True
) -> Iterator[Batch]:
    """The blocks of steps `start` to `stop`, in order."""
    blocks = _blocks(model, data, start, stop)
    for steps, likelihoods in zip(blocks, data.log_likelihoods(model.emissions, blocks, scaled)):
        first, last = bisect_right(data.bounds, steps.start), bisect_left(data.bounds, steps.stop)
        yield Batch(steps, likelihoods, data.bounds[first - 1 : last + 1] - steps.start)


def _reversed_batches(
    model: HiddenModel, data: Observations, start: int, stop: int
) -> Iterator[Batch]:
    blocks = _blocks(model, data, start, stop)[::-1]
    for steps, found in zip(blocks, data.log_likelihoods(model.emissions, blocks)):
        backward = found._replace(steps=found.steps[::-1].copy())
        yield Batch(steps, backward, steps.stop - data.bounds[::-1])


def _blocks(model: HiddenModel, data: Observations, start: int, stop: int) -> list[slice]:
    limits.require_work(About.DATA, len(data) * model.size**2 / 10)
    length = max(BLOCK_ENTRIES // model.size, 300) | 1
    return [slice(begin, min(begin + length, stop)) for begin in range(start, stop, length)]


@dataclass
class _Segment:
    """The steps that one thread takes."""

    start: int
    stop: int
    chain: PackedChain
    which: Ints
    carried: Floats
    reverse: bool = False

    def span(self, steps: slice, bounds: Ints) -> Span:
        return Span(bounds, steps.stop - 1, -1) if self.reverse else Span(bounds, steps.start, 1)


class ForwardBackward:
    """Call `filter`; then, if the history was kept, one of `smooth` and `count`."""

    def __init__(
        self, model: HiddenModel, data: Observations, keep: bool, one_way: bool = False
    ) -> None:
        self.model, self.data, self.lanes = model, data, lanes_for(size := model.size)
        steps, bounds = len(data), data.bounds
        limits.require_cells(About.DATA, keep * steps * size / 3)
        rows = (keep * steps, size)
        self.history = History(np.empty(rows), np.empty(rows), keep)
        self._at_junction = np.zeros(size)
        matrices, which = model.transitions.by_step(data)
        chain = PackedChain.of(model.initial.chances, matrices, self.lanes)
        if one_way or steps * size < THREADED_ENTRIES or steps < 3:
            cuts = [0, steps]
        elif len(bounds) > 2:
            cuts = [0, int(bounds[1:-1][np.argmin(abs(bounds[1:-1] - steps / 2))]), steps]
        else:
            cuts = [0, steps // 2]
        self._segments = [
            _Segment(start, stop, chain, which, np.empty(size))
            for start, stop in zip(cuts, cuts[1:])  # noqa: RUF007
        ]
        self._meets = cuts[-1] < steps
        if self._meets:
            back = PackedChain.of(np.ones(size), matrices.swapaxes(1, 2), self.lanes)
            entering = np.roll(which, 1) if len(which) else which
            self._segments.append(
                _Segment(cuts[1] + 1, steps, back, entering, np.empty(size), True)
            )

    def _each[Result](self, work: Callable[[_Segment], Result]) -> list[Result]:
        one, *other = self._segments
        return list(both(lambda: work(one), lambda: work(*other), True)) if other else [work(one)]

    def filter(self) -> float:
        """The forward pass. Returns the log-likelihood."""
        try:
            total = sum(self._each(self._advance))
            return total + self._meet() if self._meets else total
        except ImpossibleError:
            if len(self._segments) > 1:  # Only a pass from the start finds the first such step.
                ForwardBackward(self.model, self.data, keep=False, one_way=True).filter()
            raise

    def _advance(self, segment: _Segment) -> float:
        total, source = 0.0, _reversed_batches if segment.reverse else batches
        for steps, likelihoods, bounds in source(
            self.model, self.data, segment.start, segment.stop
        ):
            part, impossible = markov.forward(
                self.lanes,
                segment.chain,
                segment.which,
                likelihoods,
                segment.span(steps, bounds),
                segment.carried,
                self.history,
            )
            if impossible >= 0:
                raise ImpossibleError(steps.start + impossible)
            total += part
        return total

    def _meet(self) -> float:
        early, late = self._segments
        [found] = self.data.log_likelihoods(self.model.emissions, [slice(early.stop, late.start)])
        logs = found.logs[:, found.steps[0]] + markov.as_logs(early.carried)
        logs += markov.as_logs(late.carried)
        if logs.max() == -np.inf:
            raise ImpossibleError(early.stop)
        self._at_junction = normalized(np.exp(logs - logs.max()))
        return float(np.logaddexp.reduce(logs) + found.shifts[found.steps[0]])

    def _tallied(self, segment: _Segment, columns: Ints, weights: Floats) -> Tallies:
        firsts, moves = np.zeros(self.model.size), np.zeros(segment.chain.matrices.shape)
        tallies = Tallies(columns, weights, firsts, moves)
        bounds, start, stop = self.data.bounds, segment.start, segment.stop
        if len(self._segments) > 1:
            bounds = np.unique(bounds.clip(start, stop)) - start
        span = segment.span(slice(start, stop), bounds)
        junction = Junction(self._meets, segment.carried, self._at_junction)
        markov.backward(
            self.lanes, segment.chain, segment.which, span, self.history, junction, tallies
        )
        return tallies

    def smooth(self) -> Floats:
        """Each state's chance at each step, given all the data: (steps, states)."""
        self._each(lambda each: self._tallied(each, np.empty(0, np.int64), np.empty((0, 0))))
        if self._meets:
            self.history.filtered[self._segments[0].stop] = self._at_junction
        return self.history.filtered

    def count(self) -> Tallies:
        """The expected counts of EM, given all the data."""
        size, columns = self.model.size, self.data.columns
        shape = (size, self.data.values.shape[1])
        # Segments share no step, but where observations repeat they do share columns.
        shared = np.zeros(shape) if self.data.index is None else None

        def tally(segment: _Segment) -> Tallies:
            return self._tallied(segment, columns, np.zeros(shape) if shared is None else shared)

        total, *others = self._each(tally)
        for other in others:
            if shared is None:
                total.weights[:] += other.weights
            if self._meets:
                total.moves[:] += other.moves.swapaxes(1, 2)
                total.weights[:, columns[self._segments[0].stop]] += self._at_junction
            else:
                total.moves[:] += other.moves
                total.firsts[:] += other.firsts
        return total
