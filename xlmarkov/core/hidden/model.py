"""A hidden Markov or semi-Markov model, as named parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.chains import semi_markov, simulation
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.initial import Initial
from xlmarkov.core.hidden.paired_stays import PairedStays
from xlmarkov.core.hidden.parameters import Parameters
from xlmarkov.core.hidden.stays import Stays
from xlmarkov.core.hidden.transitions import Transitions
from xlmarkov.core.sampling import draws


@dataclass(frozen=True)
class HiddenModel:
    """`emissions` has an entry for each series, or one for all. With `stays`, it is semi-Markov."""

    initial: Initial
    transitions: Transitions
    emissions: tuple[Emission, ...]
    stays: Stays | None = None
    shown: Ints | None = None
    """If its states stand for histories, the user's state that each ends in."""

    @classmethod
    def of(
        cls,
        initial: Floats,
        matrix: Floats,
        emissions: Iterable[Emission],
        stays: Stays | None = None,
        stationary: bool = False,
    ) -> HiddenModel:
        """From the first state's chances, (states,), and one matrix, (states, states)."""
        first = Initial(floats(initial[None]), stationary=stationary)
        return cls(first, Transitions(floats(matrix), jumps=bool(stays)), tuple(emissions), stays)

    @property
    def size(self) -> int:
        """The number of states."""
        return int(self.initial.values.shape[1])

    @property
    def marginals(self) -> list[Emission]:
        """The emission of each series on its own."""
        return [marginal for emission in self.emissions for marginal in emission.marginals()]

    @property
    def parts(self) -> list[Parameters]:
        """Every part, for work that treats them all alike."""
        stays = [] if self.stays is None else [self.stays]
        effects = [] if self.transitions.effects is None else [self.transitions.effects]
        return [self.initial, self.transitions, *effects, *self.emissions, *stays]

    @property
    def parameter_count(self) -> int:
        """The dimension of what is estimated."""
        return sum(part.parameter_count for part in self.parts)

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """What a random stream depends on."""
        chain = (
            self.initial.chances,
            self.transitions.values,
            *filter(None, [self.transitions.effects]),
        )
        return b"HiddenModel", *chain, self.emissions, self.stays, self.initial.stationary

    @property
    def flat(self) -> Floats:
        """The entries of each part in turn, as one vector."""
        return np.concatenate([part.values.ravel() for part in self.parts])

    def split(self, flat: Floats) -> list[Floats]:
        """A vector like `flat`, as values for each part."""
        parts = self.parts
        pieces = np.split(flat, np.cumsum([part.values.size for part in parts])[:-1])
        return [piece.reshape(part.values.shape) for piece, part in zip(pieces, parts)]

    def with_parts(self, parts: Iterable[Parameters]) -> HiddenModel:
        """The model that has these for its `parts`. A stationary start follows the transitions."""
        given: list[Any] = list(parts)
        stays = given.pop() if self.stays else None
        initial, transitions, *emissions = given
        if self.transitions.effects:
            transitions = replace(transitions, effects=emissions.pop(0))
        if initial.stationary:
            initial = initial.having(transitions.stationary(initial.chances)[None])
        return HiddenModel(initial, transitions, tuple(emissions), stays)

    def having(self, values: Sequence[Floats]) -> HiddenModel:
        """The same kind of model, with new values for each of its `parts`."""
        return self.with_parts([part.having(floats(new)) for part, new in zip(self.parts, values)])

    def with_effects(self, effects: MoveEffects | None) -> HiddenModel:
        """With moves that depend on covariates in this way, or on none."""
        return replace(self, transitions=replace(self.transitions, effects=effects))

    def in_units_of(self, covariates: Floats | None) -> HiddenModel:
        """With effects that know how much these covariates, (steps, covariates), vary."""
        if covariates is None or self.transitions.effects is None:
            return self
        units = np.where((spreads := covariates.std(axis=0)) > 0, spreads, 1.0)
        return self.with_effects(replace(self.transitions.effects, units=units))

    def restarted(self, matrix: Floats, emissions: Sequence[Floats]) -> HiddenModel:
        """A Markov model with these values, an even start and effects of 0."""
        size, effects = len(matrix), self.transitions.effects
        none = effects and effects.of(np.zeros((len(effects.units), size, size)), effects.units)
        values = [
            np.full((1, size), 1 / size),
            matrix,
            *([none.values] if none else []),
            *emissions,
        ]
        return self.with_effects(none).having(values)

    def lumped(self, chances: Floats) -> Floats:
        """(..., states) by the user's states."""
        if self.shown is None:
            return chances
        members = self.shown[:, None] == np.unique(self.shown)
        return np.asarray(np.minimum(chances @ members, 1.0))

    def showing(self, path: Ints) -> Ints:
        """A path in the user's states."""
        return path if self.shown is None else self.shown[path]

    def holding_as(self, other: HiddenModel) -> HiddenModel:
        """With the entries held that `other` holds, at this model's own values."""
        return self.with_parts(own.holding(like.held) for own, like in zip(self.parts, other.parts))

    def holding_initial(self) -> HiddenModel:
        """With the first state's distribution held."""
        return replace(self, initial=self.initial.holding(np.ones((1, self.size), bool)))

    def starting(self, stationary: bool) -> HiddenModel:
        """With the first state's distribution tied to the transitions from now on, or freed."""
        return replace(self, initial=replace(self.initial, stationary=stationary))

    def taking(self, states: Ints) -> HiddenModel:
        """With its states in this order, and nothing held."""
        return self.with_parts(part.taking(states) for part in self.parts)

    def by_rising_mean(self) -> HiddenModel:
        """With its states ordered by the sum of the series' means."""
        means = [emission.means() for emission in self.marginals]
        return self.taking(np.lexsort([*means[::-1], np.sum(means, axis=0)]))

    def in_unit(self, offsets: Floats, scales: Floats) -> HiddenModel:
        """The model of offset + scale * x. Both are (series,)."""
        count = len(self.emissions)
        units = zip(self.emissions, np.split(offsets, count), np.split(scales, count))
        return replace(self, emissions=tuple(each.in_unit(*unit) for each, *unit in units))

    def time_shares(self) -> Floats:
        """The long-run share of time in each state, (states,)."""
        timed = self.transitions
        if isinstance(self.stays, PairedStays):
            return self.stays.pairs(timed.matrix).time_shares(self.initial.chances)
        if self.stays:
            timed = timed.having(semi_markov.mean_chain(timed.matrix, self.stays))
        return timed.stationary(self.initial.chances)

    def simulate_states(
        self, steps: int, rng: np.random.Generator, covariates: Floats | None = None
    ) -> Ints:
        """One random path, (steps,). Any effects need `covariates`, (steps, covariates)."""
        if isinstance(self.stays, PairedStays):
            pairs = self.stays.pairs(self.transitions.matrix)
            return pairs.simulate(self.initial.chances, steps, rng)
        stack, effects = self.transitions.matrix[None], self.transitions.effects
        if effects and covariates is not None:
            stack = effects.matrices(stack[0], covariates)
        first = draws(self.initial.chances, 1, rng)
        path = simulation.paths(stack, first, steps, rng)[:, 0]
        if self.stays is None:
            return path
        return self.stays.lived(path, steps, rng)
