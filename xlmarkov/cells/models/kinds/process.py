"""What formulas ask of a model of states. A kind overrides what it can do, and refuses the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.models.effects import EFFECT_COLUMNS, logs_at
from xlmarkov.cells.models.matching import read_data_for
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.matrices import Chain, chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.scalars import read_cell
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats
from xlmarkov.core.chains import evolution, graph, hitting, linear, spells
from xlmarkov.core.chains.counting import Sequences, single_states
from xlmarkov.core.chains.evolution import Trace
from xlmarkov.core.chains.likelihood import StepLaws
from xlmarkov.core.regression import logit
from xlmarkov.errors import InputError

type Randomness = Callable[..., np.random.Generator]
"""A formula's random stream, given all that describes the model and its start."""
type Valuation = Callable[[Floats, Ints], Floats]
"""The value of each state of a Markov chain, given its matrix and what each state shows."""
NO_MOVES = np.empty((0, 2), np.int64)


class Lifted(NamedTuple):
    """A first-order chain on finer states, each of which `shows` one of the model's."""

    chain: Chain
    shows: Ints
    starts: Array
    """The finer state at which each of the model's `origins` starts, or a row of their chances."""

    @classmethod
    def plain(cls, chain: Chain) -> Lifted:
        own = np.arange(len(chain.states))
        return cls(chain, own, own)

    def spread(self, amounts: Floats) -> Floats:
        """Amounts by origin, as amounts by finer state."""
        if self.starts.ndim == 2:
            return floats(amounts @ self.starts)
        return floats(np.bincount(self.starts, amounts, len(self.shows)))


def long_run(chain: Chain, start: Floats | None = None, name: str = "matrix") -> Floats:
    classes = graph.classify(chain.matrix)
    closed = np.flatnonzero(classes.closed)
    if start is None and len(closed) > 1:
        one, other = (chain.states.name(classes.members(number)[0]) for number in closed[:2])
        raise InputError(
            f"{name}: the chain has {len(closed)} closed classes ({one} and {other} never meet), "
            "so the long run depends on where it starts. Give a `start`. "
            "MC_CLASSES shows the classes."
        )
    return linear.long_run(chain.matrix, classes, start)


def start_law(chain: Chain, start: Range) -> Floats:
    return long_run(chain) if start is None else read_law(start, chain.states)


@dataclass(frozen=True)
class Process:
    """`chain` is the table of moves as it was given, in the argument `name`."""

    chain: Chain
    name: str

    refusal: ClassVar[str] = "it is not a first-order chain. Wrap it in MC_LIFT."

    @classmethod
    def read(cls, sheet: Sheet, undefined_rows: bool) -> Process:
        return cls(chain_of(sheet, undefined_rows=undefined_rows), sheet.block.name)

    @classmethod
    def at(cls, sheet: Sheet, values: Range) -> Table:
        """The plain block at one row of its covariates' values; a stack of matrices for several."""
        chain = chain_of(sheet, undefined_rows=True)
        assert chain.model is not None
        matrices = logit.tilted(chain.matrix, logs_at(chain.model, values))
        if len(matrices) > 1:
            return results.stacked([results.matrix(each, chain.states) for each in matrices])
        own = {
            str(c.heading): c.values for c in chain.model.columns if c.name not in EFFECT_COLUMNS
        }
        return results.model_block(chain.model.kind, chain.states, matrices[0], own)

    @property
    def states(self) -> States:
        return self.chain.states

    @property
    def order(self) -> int:
        """How many of the latest states make a start."""
        return 1

    @property
    def histories(self) -> Ints:
        """The states of each of the `origins`, (origins, order)."""
        return single_states(len(self.states))

    @property
    def origins(self) -> States:
        """What a start may name: states, or histories of them."""
        return self.states

    def refused(self) -> InputError:
        return InputError(f"{self.name}: {self.refusal}")

    # As a Markov chain

    def markov(self) -> Chain:
        """The model as a first-order chain on its own states."""
        raise self.refused()

    def lifted(self, steps: int | None = None) -> Lifted:
        """The model as a first-order chain: for good, or for that many steps from a start."""
        return Lifted.plain(self.markov())

    def matrices(self, lifted: Lifted) -> Floats:
        """The `lifted` chain's matrix at each step. The last repeats."""
        return lifted.chain.matrix[None]

    def mean_chain(self) -> Lifted:
        """A chain that makes the same jumps, after stays of the same mean length."""
        return self.lifted()

    def value_chain(self, rate: float) -> Lifted:
        """A chain that expects the same time in each state, discounted at this rate a step."""
        return self.lifted()

    def lifted_start(self, start: Range, steps: int) -> tuple[Lifted, Floats]:
        """With its distribution at step 0, which by default is the stationary one."""
        if start is None:
            return (lifted := self.lifted()), long_run(lifted.chain, name=self.name)
        lifted = self.lifted(steps)
        return lifted, lifted.spread(read_law(start, self.origins))

    # Means, with a row for each state of the chain that `mean_chain` or `value_chain` gave

    def hit(self, mean: Lifted, targets: Flags, avoided: Flags) -> hitting.Hitting:
        return hitting.hit(mean.chain.matrix, targets[mean.shows], avoided[mean.shows])

    def fundamental_matrix(self, mean: Chain, recurrent: Flags) -> Floats:
        return hitting.fundamental_matrix(mean.matrix, recurrent)

    def passage_times(self, mean: Chain) -> Floats:
        return hitting.passage_times(mean.matrix)

    def values(self, valued: Lifted, rate: float, solve: Valuation) -> Floats:
        return solve(valued.chain.matrix, valued.shows)

    # The future

    def long_run(self, start: Range) -> Floats:
        """The long-run share of time in each state."""
        lifted = self.lifted()
        first = None if start is None else lifted.spread(read_law(start, self.origins))
        shares = long_run(lifted.chain, first, self.name)
        return floats(np.bincount(lifted.shows, shares, len(self.states)))

    def forecast(
        self, start: Floats, steps: int, inflow: Floats | None = None, moves: Ints = NO_MOVES
    ) -> Trace:
        """The amounts by state, and those that make each of `moves`. Inputs are by origin."""
        lifted = self.lifted()
        joining = None if inflow is None else lifted.spread(inflow)
        matrix = lifted.chain.matrix
        amounts = evolution.forecast(matrix[None], lifted.spread(start), steps, joining)
        return evolution.lumped(matrix, amounts, lifted.shows, len(self.states), moves)

    def arrivals(self, start: Floats, targets: Flags, steps: int) -> Floats:
        """The chance of first reaching a target at each of steps 0 to `steps`."""
        lifted = self.lifted()
        stack = lifted.chain.matrix[None]
        return evolution.arrivals(stack, lifted.spread(start), targets[lifted.shows], steps)

    def arrivals_by_start(self, targets: Flags, steps: int) -> Floats:
        """The same at steps 1 to `steps`, from each origin that is no target: (steps, origins)."""
        size, starts = len(self.origins), np.flatnonzero(~targets[self.histories[:, -1]])
        limits.require_work("steps", len(starts) * steps * size**2)
        each = (
            self.arrivals(np.eye(1, size, start)[0], targets, steps) for start in starts.tolist()
        )
        return np.column_stack(list(each))[1:]

    def simulate(self, start: Range, steps: int, paths: int, randomness: Randomness) -> Ints:
        """States from step 0, (steps, paths)."""
        raise self.refused()

    # Beside data

    def with_data(self, source: Source) -> tuple[ChainData, Self]:
        """Data in the model's states. A bare matrix takes its states from the data."""
        given, chain = read_data_for(self.chain, source)
        return given, replace(self, chain=chain)

    def loglik(self, given: ChainData) -> float:
        """Conditional on each sequence's first `order` states."""
        raise self.refused()

    def next_laws(self, sequences: Sequences, needed: Flags) -> StepLaws:
        """What follows each step. At those `needed`, an undefined row is refused."""
        raise self.refused()

    def laws_after(self, histories: Ints, needed: Array | bool) -> Floats:
        """What follows each history of `order` states, if nothing else matters."""
        raise self.refused()

    def with_spell_data(self, source: Source) -> tuple[ChainData, Self]:
        """The data whose spells the model describes."""
        return self.with_data(source)

    def showing(self, state: Range) -> Floats:
        """The chance that each of the model's states is recorded as this one."""
        code = self.states.code(read_cell(state, "state"), "state")
        return floats(np.arange(len(self.states)) == code)

    def spell_survival(self, state: Range, longest: int) -> Floats:
        """The chance that a spell is longer than 1, 2, ..., `longest`, in the long run."""
        chain, shows, _ = self.lifted()
        tails, inside = np.ones((len(shows), 1)), self.showing(state)[shows]
        return spells.model_survival(chain.matrix, self.first_chances(), tails, inside, longest)

    def first_chances(self) -> Floats | None:
        """The distribution of the first state, if the model has its own."""
        return None
