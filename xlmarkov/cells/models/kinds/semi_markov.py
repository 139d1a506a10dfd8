"""Semi-Markov chains: a jump matrix, and a distribution of stays in each state."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.models.blocks import split_model
from xlmarkov.cells.models.hidden import STAY_COLUMNS, assembled, read_stays
from xlmarkov.cells.models.kinds.process import (
    NO_MOVES,
    Lifted,
    Process,
    Randomness,
    Valuation,
    long_run,
)
from xlmarkov.cells.models.stays import has_neighbours
from xlmarkov.cells.tables.matrices import Chain, chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.chains import hitting, paired, paired_spells, semi_markov, spells
from xlmarkov.core.chains.counting import Sequences, single_states
from xlmarkov.core.chains.evolution import Trace
from xlmarkov.core.chains.likelihood import StepLaws
from xlmarkov.core.chains.memory import HigherOrder
from xlmarkov.core.hidden.families.categorical import Categorical
from xlmarkov.core.hidden.paired_stays import PairedStays, Pairs
from xlmarkov.core.hidden.stays import Stays
from xlmarkov.core.streams import steadied


class SemiMarkovChain(Process):
    """A stay starts afresh at step 0, and for whoever joins later."""

    refusal = "it has stays, so it is not a Markov chain. Wrap it in MC_LIFT."

    @classmethod
    def read(cls, sheet: Sheet, undefined_rows: bool) -> Process:
        (block := split_model(sheet)).only("initial", *STAY_COLUMNS)
        return (PairedChain if has_neighbours(block) else cls)(chain_of(sheet), sheet.block.name)

    @cached_property
    def stays(self) -> Stays:
        assert self.chain.model is not None
        return read_stays(self.chain.model, self.chain.matrix, absorbing=True)

    def mean_chain(self) -> Lifted:
        return self.value_chain(0.0)

    def value_chain(self, rate: float) -> Lifted:
        matrix = semi_markov.mean_chain(self.chain.matrix, self.stays, rate)
        return Lifted.plain(replace(self.chain, matrix=matrix, model=None))

    def lifted(self, steps: int | None = None) -> Lifted:
        matrix, shows, ages = semi_markov.phases(self.chain.matrix, self.stays, steps)
        labels, several = self.states.labels, np.bincount(shows) > 1
        names = States(
            f"{spelled(labels[state])} (step {age + 1})" if several[state] else labels[state]
            for state, age in zip(shows, ages)
        )
        chain = Chain(names, matrix, single_states(len(names)))
        return Lifted(chain, shows, np.flatnonzero(ages == 0))

    def long_run(self, start: Range) -> Floats:
        return long_run(
            self.mean_chain().chain, None if start is None else read_law(start, self.states)
        )

    def forecast(
        self, start: Floats, steps: int, inflow: Floats | None = None, moves: Ints = NO_MOVES
    ) -> Trace:
        return semi_markov.trace(self.chain.matrix, self.stays, start, steps, inflow, moves)

    def arrivals(self, start: Floats, targets: Flags, steps: int) -> Floats:
        return semi_markov.arrivals(self.chain.matrix, self.stays, start, targets, steps)

    def simulate(self, start: Range, steps: int, paths: int, randomness: Randomness) -> Ints:
        assert self.chain.model is not None
        seen, jumps = (Categorical(np.eye(len(self.states))),), self.chain.matrix
        first = None if start is None else read_law(start, self.states)
        model = assembled(jumps, self.chain.model, seen, self.stays, first)
        rng, model = randomness(HigherOrder(self.chain.histories, jumps), model), steadied(model)
        limits.require_work("paths", 1e5 * paths)
        return np.column_stack([model.simulate_states(steps, rng) for _ in range(paths)])

    def loglik(self, given: ChainData) -> float:
        return semi_markov.loglik(self.chain.matrix, self.stays, given.in_order().sequences)

    def next_laws(self, sequences: Sequences, needed: Flags) -> StepLaws:
        return semi_markov.next_laws(self.chain.matrix, self.stays, sequences)

    def spell_survival(self, state: Range, longest: int) -> Floats:
        tails = semi_markov.tails_past(self.stays, longest)
        jumps, inside = self.chain.matrix, self.showing(state)
        return spells.model_survival(jumps, self.first_chances(), tails, inside, longest)


class PairedChain(SemiMarkovChain):
    """Its stays depend on a neighbouring state. It works on pairs, and answers by state."""

    @cached_property
    def pairs(self) -> Pairs:
        assert isinstance(self.stays, PairedStays)
        return self.stays.pairs(self.chain.matrix)

    def stay_shares(self) -> Floats:
        """(states, pairs). Without an `initial` column, every first state is equally likely."""
        assert self.chain.model is not None
        initial = self.chain.model.initial()
        return self.pairs.stay_shares(np.ones(len(self.states)) if initial is None else initial)

    def value_chain(self, rate: float) -> Lifted:
        """Only the jumps: no chain on these states has the times, which come from `pairs`."""
        assert self.stays  # Reading them checks the block.
        return Lifted.plain(replace(self.chain, model=None))

    def hit(self, mean: Lifted, targets: Flags, avoided: Flags) -> hitting.Hitting:
        return paired.hit(self.pairs, targets, avoided)

    def fundamental_matrix(self, mean: Chain, recurrent: Flags) -> Floats:
        return paired.fundamental_matrix(self.pairs, recurrent)

    def passage_times(self, mean: Chain) -> Floats:
        return paired.passage_times(self.pairs)

    def values(self, valued: Lifted, rate: float, solve: Valuation) -> Floats:
        return paired.values(self.pairs, rate, solve)

    def lifted(self, steps: int | None = None) -> Lifted:
        pairs, labels = self.pairs, self.states.labels
        matrix, own, ages = semi_markov.phases(pairs.jumps, pairs.stays, steps)
        several, names = np.bincount(own) > 1, []
        for pair, age in zip(own, ages):
            state, neighbour = pairs.states[pair], pairs.neighbours[pair]
            details = [f"{pairs.depends} {spelled(labels[neighbour])}"] * int(state != neighbour)
            details += [f"step {age + 1}"] * int(several[pair])
            named = f"{spelled(labels[state])} ({', '.join(details)})"
            names.append(named if details else labels[state])
        chain = Chain(States(names), matrix, single_states(len(names)))
        return Lifted(chain, pairs.states[own], pairs.entry[:, own] * (ages == 0))

    def long_run(self, start: Range) -> Floats:
        # The jumps' long run keeps each closed class's share, so it serves as the start.
        return self.pairs.time_shares(super().long_run(start))

    def forecast(
        self, start: Floats, steps: int, inflow: Floats | None = None, moves: Ints = NO_MOVES
    ) -> Trace:
        return paired.trace(self.pairs, start, steps, inflow, moves)

    def arrivals(self, start: Floats, targets: Flags, steps: int) -> Floats:
        pairs = self.pairs
        first, goal = start @ pairs.entry, targets[pairs.states]
        return semi_markov.arrivals(pairs.jumps, pairs.stays, first, goal, steps)

    def loglik(self, given: ChainData) -> float:
        return paired_spells.loglik(self.pairs, self.chain.matrix, given.in_order().sequences)

    def next_laws(self, sequences: Sequences, needed: Flags) -> StepLaws:
        return paired_spells.next_laws(self.pairs, sequences)

    def spell_survival(self, state: Range, longest: int) -> Floats:
        pairs, first = self.pairs, self.first_chances()
        tails, inside = semi_markov.tails_past(pairs.stays, longest), self.showing(state)
        start = None if first is None else first @ pairs.entry
        return spells.model_survival(pairs.jumps, start, tails, inside[pairs.states], longest)
