"""Walks a hidden Markov chain over data, in cache-sized blocks and on up to two threads.

Many sequences are simply shared out. One long sequence is walked from both ends, which meet at a
junction: the recursion from the far end is the forward one, with the matrix transposed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, normalized
from xlmarkov.core.backend.lanes import lanes_for
from xlmarkov.core.hidden import markov
from xlmarkov.core.hidden.markov import History, Moves
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Evidence, Observations
from xlmarkov.core.threads import both

Result = TypeVar("Result")
BLOCK_ENTRIES = 60_000
THREADED_ENTRIES = 150_000


class ImpossibleError(Exception):
    """No path of the model explains the data up to `step`."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step


def blocks(
    model: HiddenModel,
    data: Observations,
    start: int = 0,
    stop: int | None = None,
    scaled: bool = True,
    reverse: bool = False,
) -> Iterator[tuple[slice, Evidence, Ints]]:
    """Each block's steps, its evidence, and the bounds of its sequences, counted from its start."""
    limits.require_work("data", len(data) * model.size**2 / 10)
    bounds, length = data.bounds, max(BLOCK_ENTRIES // model.size, 1000) | 1
    stop = len(data) if stop is None else stop
    for begin in range(start, stop, length)[:: -1 if reverse else 1]:
        end = min(begin + length, stop)
        evidence = data.evidence(model.laws, begin, end, scaled)
        if reverse:
            yield (
                slice(begin, end),
                evidence._replace(steps=evidence.steps[::-1].copy()),
                end - bounds[::-1],
            )
        else:
            spanned = slice(bounds.searchsorted(begin, "right") - 1, bounds.searchsorted(end) + 1)
            yield slice(begin, end), evidence, bounds[spanned] - begin


@dataclass
class _Leg:
    start: int
    stop: int
    chain: Moves
    reverse: bool = False
    carried: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.carried = np.empty(len(self.chain.initial))


class Walk:
    """Call `forward`, and then `backward` if the history was kept."""

    def __init__(
        self, model: HiddenModel, data: Observations, keep: bool, one_way: bool = False
    ) -> None:
        self.model, self.data, self.lanes = model, data, lanes_for(model.size)
        steps, bounds = len(data), data.bounds
        limits.require_cells("data", keep * steps * model.size / 3)
        self.history = History(
            np.empty((keep * steps, model.size)), np.empty((keep * steps, model.size))
        )
        self.junction = np.empty((0, 0))
        chain = Moves.of(model.initial, model.transition, self.lanes)
        if one_way or steps * model.size < THREADED_ENTRIES or steps < 3:
            self.legs = [_Leg(0, steps, chain)]
        elif len(bounds) > 2:
            middle = int(bounds[1:-1][np.argmin(abs(bounds[1:-1] - steps / 2))])
            self.legs = [_Leg(0, middle, chain), _Leg(middle, steps, chain)]
        else:
            returning = Moves.of(np.ones(model.size), model.transition.T, self.lanes)
            self.legs = [_Leg(0, steps // 2, chain), _Leg(steps // 2 + 1, steps, returning, True)]

    def _each(self, work: Callable[[_Leg], Result]) -> list[Result]:
        if len(self.legs) == 1:
            return [work(self.legs[0])]
        return list(both(lambda: work(self.legs[0]), lambda: work(self.legs[1]), True))

    def forward(self) -> float:
        """The log-likelihood."""
        try:
            total = sum(self._each(self._advance))
            return total + self._meet() if self.legs[-1].reverse else total
        except ImpossibleError:
            if len(self.legs) > 1:  # Only a walk from the start finds the first impossible step.
                Walk(self.model, self.data, keep=False, one_way=True).forward()
            raise

    def _advance(self, leg: _Leg) -> float:
        total = 0.0
        for steps, evidence, bounds in blocks(
            self.model, self.data, leg.start, leg.stop, reverse=leg.reverse
        ):
            rows = (steps.stop - 1, -1) if leg.reverse else (steps.start, 1)
            part, impossible = markov.forward(
                self.lanes, leg.chain, evidence, bounds, leg.carried, self.history, *rows
            )
            if impossible >= 0:
                raise ImpossibleError(steps.start + impossible)
            total += part
        return total

    def _meet(self) -> float:
        step = self.legs[0].stop
        evidence = self.data.evidence(self.model.laws, step, step + 1)
        logs = evidence.logs[:, evidence.steps[0]] + markov.as_logs(self.legs[0].carried)
        logs += markov.as_logs(self.legs[1].carried)
        if logs.max() == -np.inf:
            raise ImpossibleError(step)
        self.junction = normalized(np.exp(logs - logs.max()))
        return float(np.logaddexp.reduce(logs) + evidence.shifts[evidence.steps[0]])

    def backward(self, tally: bool) -> tuple[Floats, Floats, Floats]:
        """With `tally`, the chances by state and column of the data, of first states and of moves.

        Without, the first is each step's chances, and the others are of no use.
        """
        size, data = self.model.size, self.data
        columns = data.columns if tally else np.empty(0, np.int64)
        shape = (size * tally, data.values.shape[1])
        # Legs share no step, but where observations repeat they do share columns.
        shared = np.zeros(shape) if data.index is None else None

        def retreat(leg: _Leg) -> tuple[Floats, Floats, Floats]:
            weights = np.zeros(shape) if shared is None else shared
            firsts, moves = np.zeros(size), np.zeros((size, size))
            inner = data.bounds[(data.bounds > leg.start) & (data.bounds < leg.stop)]
            bounds = np.concatenate([[leg.start], inner, [leg.stop]]) - leg.start
            rows = (leg.stop - 1, -1) if leg.reverse else (leg.start, 1)
            junction = (
                np.array([leg.carried, self.junction]) if len(self.junction) else self.junction
            )
            markov.backward(
                self.lanes,
                leg.chain,
                bounds,
                self.history,
                *rows,
                junction,
                columns,
                weights,
                firsts,
                moves,
            )
            return (weights, 0 * firsts, moves.T) if leg.reverse else (weights, firsts, moves)

        (weights, firsts, moves), *others = self._each(retreat)
        for other in others:
            weights = weights + other[0] if shared is None else weights
            firsts, moves = firsts + other[1], moves + other[2]
        if len(self.junction) and tally:
            weights[:, columns[self.legs[0].stop]] += self.junction
        elif len(self.junction):
            self.history.filtered[self.legs[0].stop] = self.junction
        return weights if tally else self.history.filtered, firsts, moves
