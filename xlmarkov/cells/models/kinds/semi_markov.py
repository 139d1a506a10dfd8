"""Semi-Markov chains: a jump matrix, and a distribution of stays in each state."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.models.blocks import split_model
from xlmarkov.cells.models.hidden import STAY_COLUMNS, assembled, read_stays
from xlmarkov.cells.models.kinds.process import NO_MOVES, Lifted, Process, Randomness, long_run
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.chains import semi_markov, spells
from xlmarkov.core.chains.counting import Sequences, single_states
from xlmarkov.core.chains.evolution import Trace
from xlmarkov.core.chains.likelihood import StepLaws
from xlmarkov.core.chains.memory import HigherOrder
from xlmarkov.core.hidden.families.categorical import Categorical
from xlmarkov.core.hidden.stays import Stays
from xlmarkov.core.streams import steadied


class SemiMarkovChain(Process):
    """A stay starts afresh at step 0, and for whoever joins later."""

    refusal = "it has stays, so it is not a Markov chain. Wrap it in MC_LIFT."

    @classmethod
    def read(cls, sheet: Sheet, undefined_rows: bool) -> Process:
        split_model(sheet).only("initial", *STAY_COLUMNS)
        return super().read(sheet, False)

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
