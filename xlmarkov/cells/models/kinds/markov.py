"""Markov chains of any order, time-varying ones, and mixtures over lags (MTD)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.models.kinds.process import (
    NO_MOVES,
    Lifted,
    Process,
    Randomness,
    long_run,
    start_law,
)
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.cells.values.cell import Cell, quoted
from xlmarkov.cells.values.labels import States, split_path
from xlmarkov.cells.values.scalars import is_single
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, first, ints
from xlmarkov.core.chains import counting, evolution, likelihood, simulation
from xlmarkov.core.chains.counting import Counts, Sequences, single_states
from xlmarkov.core.chains.evolution import Trace
from xlmarkov.core.chains.likelihood import StepLaws
from xlmarkov.core.chains.memory import HigherOrder, Mixture
from xlmarkov.core.inference import loglik_of
from xlmarkov.core.sampling import draws
from xlmarkov.errors import InputError

_BURN_IN = 200  # Steps for each lag, to bring an MTD model's history to its stationary law.


def by_order(chain: Chain, name: str) -> HistoryChain:
    """A plain table of moves, whose rows say what its order is."""
    kinds: dict[int, type[HistoryChain]] = {0: Independent, 1: MarkovChain}
    return kinds.get(chain.order, HistoryChain)(chain, name)


class _Histories(States):
    def unknown(self, cell: Cell) -> str:
        listed = super().unknown(cell).removesuffix("Check its spelling.")
        return f"{listed}This model starts from a history of states, oldest first."


class HistoryChain(Process):
    """The next state depends on the latest few."""

    @cached_property
    def memory(self) -> HigherOrder | Mixture:
        return HigherOrder(self.chain.histories, self.chain.matrix)

    @property
    def order(self) -> int:
        return self.memory.order

    @cached_property
    def histories(self) -> Ints:
        return self.memory.reachable() if self.order > 1 else single_states(len(self.states))

    @property
    def origins(self) -> States:
        return _Histories(self.states.paths(self.histories)) if self.order > 1 else self.states

    def laws_after(self, histories: Ints, needed: Array | bool) -> Floats:
        laws = self.memory.laws(histories)
        if (undefined := np.isnan(laws[:, 0]) & (needed > 0)).any():
            row = quoted(self.states.paths(histories[[first(undefined)]])[0])
            remedy = "Fill in that row, or set MC_MLE's unvisited"
            raise InputError(
                f"{self.name}: it has no chances for what follows {row}. "
                f'{"Set `unvisited`" if self.name == "data" else remedy} to "absorb" or "uniform".'
            )
        return laws

    def lifted_with_gaps(self) -> Chain:
        """The chain on histories, in which a row that was never estimated is NaN."""
        histories, matrix = self.memory.lifted()
        return Chain(self.origins, matrix, single_states(len(histories)), self.chain.bare)

    def lifted(self, steps: int | None = None) -> Lifted:
        self.laws_after(self.histories, True)
        return Lifted(
            self.lifted_with_gaps(), self.histories[:, -1], np.arange(len(self.histories))
        )

    def simulate(self, start: Range, steps: int, paths: int, randomness: Randomness) -> Ints:
        assert isinstance(self.memory, HigherOrder)
        histories, successors = self.memory.moves()
        laws = self.laws_after(histories, True)
        law = long_run(self.lifted().chain) if start is None else read_law(start, self.origins)
        rng = randomness(self.memory, law)
        rows = simulation.paths(laws[None], draws(law, paths, rng), steps, rng, successors)
        return np.asarray(histories[rows, -1])

    def loglik(self, given: ChainData) -> float:
        if given.observed:
            return self.loglik_of(counting.count(given.observed.sequences, self.order))
        return self.loglik_of(given.counts(self.order))

    def loglik_of(self, counts: Counts) -> float:
        return loglik_of(counts.table, self.laws_after(counts.histories, counts.table.sum(axis=1)))

    def next_laws(self, sequences: Sequences, needed: Flags) -> StepLaws:
        histories, row = counting.histories_of(sequences, self.order)
        wanted = np.bincount(row[needed & (row >= 0)], minlength=len(histories))
        return StepLaws(self.laws_after(histories, wanted), row)


class Independent(HistoryChain):
    """A chain of order 0: one row serves every state."""

    def markov(self) -> Chain:
        size = len(self.states)
        return Chain(self.states, self.chain.matrix.repeat(size, axis=0), single_states(size))

    def lifted_with_gaps(self) -> Chain:
        return self.markov()

    def lifted(self, steps: int | None = None) -> Lifted:
        return Process.lifted(self)

    def simulate(self, start: Range, steps: int, paths: int, randomness: Randomness) -> Ints:
        rng = randomness(self.memory, law := start_law(chain := self.markov(), start))
        return simulation.paths(chain.matrix[None], draws(law, paths, rng), steps, rng)


@dataclass(frozen=True)
class MarkovChain(HistoryChain):
    """Move k follows the kth matrix, and the last repeats."""

    later: tuple[Chain, ...] = ()

    @property
    def stack(self) -> Floats:
        return np.stack([chain.matrix for chain in (self.chain, *self.later)])

    def markov(self) -> Chain:
        return self.chain

    def lifted_with_gaps(self) -> Chain:
        return self.chain

    def lifted(self, steps: int | None = None) -> Lifted:
        return Process.lifted(self)

    def matrices(self, lifted: Lifted) -> Floats:
        return self.stack

    def for_groups(self, places: list[int]) -> Self:
        """With its matrices in this order."""
        chain, *later = [(self.chain, *self.later)[place] for place in places]
        return replace(self, chain=replace(chain, states=self.states), later=tuple(later))

    def _layers(self) -> list[HistoryChain]:
        chains = (self.chain, *self.later)
        return [HistoryChain(replace(chain, states=self.states), self.name) for chain in chains]

    def forecast(
        self, start: Floats, steps: int, inflow: Floats | None = None, moves: Ints = NO_MOVES
    ) -> Trace:
        return evolution.trace(self.stack, start, steps, inflow, moves)

    def arrivals(self, start: Floats, targets: Flags, steps: int) -> Floats:
        return evolution.arrivals(self.stack, start, targets, steps)

    def arrivals_by_start(self, targets: Flags, steps: int) -> Floats:
        return evolution.arrivals_by_start(self.stack, targets, steps)

    def simulate(self, start: Range, steps: int, paths: int, randomness: Randomness) -> Ints:
        if start is None and self.later:
            raise InputError(
                "start: stacked matrices have no stationary distribution. Give a `start`."
            )
        law = start_law(self.chain, start)
        rng = randomness(self.memory, *(chain.matrix for chain in self.later), law)
        return simulation.paths(self.stack, draws(law, paths, rng), steps, rng)

    def loglik(self, given: ChainData) -> float:
        if not self.later:
            return super().loglik(given)
        if given.observed:
            sequences = given.observed.sequences
            following = self.next_laws(sequences, sequences.moves())
            return float(np.nansum(np.log(likelihood.step_chances(following, sequences))))
        if len(given.tables) != 1 + len(self.later):
            raise InputError("data: stacked matrices need the sequence, or one count table each.")
        return sum(layer.loglik_of(counts) for layer, counts in zip(self._layers(), given.tables))

    def next_laws(self, sequences: Sequences, needed: Flags) -> StepLaws:
        size, codes, layers = len(self.states), sequences.codes, self._layers()
        which = np.where(codes < 0, -1, np.minimum(sequences.ages, len(self.later)) * size + codes)
        wanted = np.bincount(which[needed & (codes >= 0)], minlength=len(layers) * size)
        pairs = zip(layers, wanted.reshape(-1, size))
        return StepLaws(np.vstack([each.laws_after(self.histories, n) for each, n in pairs]), which)


class MixtureChain(HistoryChain):
    """Raftery's mixture transition distribution: one matrix, and a weight for each lag."""

    @cached_property
    def memory(self) -> Mixture:
        block = self.chain.model
        assert block is not None
        block.only("lag")
        weights = block.numbered("lag")
        if (np.nan_to_num(weights[1:]) != 0).any() and (weights != weights[0]).any():
            raise block.error("each lag weight belongs in the first row only. Clear the others.")
        return Mixture(block.laws(weights[:1], "lag weights")[0], self.chain.matrix)

    def long_run(self, start: Range) -> Floats:
        """It is that of its matrix."""
        return long_run(self.chain, None if start is None else read_law(start, self.states))

    def simulate(self, start: Range, steps: int, paths: int, randomness: Randomness) -> Ints:
        model, order = self.memory, self.order
        if start is None:
            burn_in, rng = _BURN_IN * order, randomness(model)
            limits.require_cells("paths", burn_in * paths)
            histories = draws(long_run(self.chain), paths * order, rng).reshape(paths, order)
            return simulation.mixture_paths(model, histories, burn_in + steps, rng)[burn_in:]
        given = split_path(as_block(start).values[0, 0])
        if not is_single(start) or len(given) != order:
            raise InputError(f"start: this model needs a history of {order} states, written a > b.")
        history = ints([[self.states.code(step, "start") for step in given]])
        rng = randomness(model, history)
        return simulation.mixture_paths(model, history.repeat(paths, axis=0), steps, rng)
