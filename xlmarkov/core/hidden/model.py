"""A hidden Markov or semi-Markov model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats, normalized
from xlmarkov.core.chains import graph, linear, simulation
from xlmarkov.core.hidden.families import Law
from xlmarkov.core.hidden.families.law import Chances, Part
from xlmarkov.core.hidden.stays import NegativeBinomialStays, Stays
from xlmarkov.core.sampling import draws


@dataclass(frozen=True)
class HiddenModel:
    """With `stays`, `transition` is the jump matrix. If `stationary`, it determines `initial`."""

    initial: Floats
    transition: Floats
    laws: tuple[Law, ...]
    stays: Stays | None = None
    stationary: bool = False

    @property
    def size(self) -> int:
        return len(self.initial)

    @property
    def marginals(self) -> list[Law]:
        """The law of each series on its own."""
        return [marginal for law in self.laws for marginal in law.marginals()]

    @property
    def parts(self) -> list[Part]:
        stays = [] if self.stays is None else [self.stays]
        return [Chances(self.initial[None]), Chances(self.transition), *self.laws, *stays]

    @property
    def flat(self) -> Floats:
        """The entries of each part in turn."""
        return np.concatenate([part.values.ravel() for part in self.parts])

    def split(self, flat: Floats) -> list[Floats]:
        """A vector like `flat`, as values for each part."""
        parts = self.parts
        pieces = np.split(flat, np.cumsum([part.values.size for part in parts])[:-1])
        return [piece.reshape(part.values.shape) for piece, part in zip(pieces, parts)]

    def having(self, values: Sequence[Floats]) -> "HiddenModel":
        """The same kind of model, with new values for each of its `parts`."""
        initial, transition = floats(values[0][0]), floats(values[1])
        if self.stationary:
            initial = linear.long_run(transition, graph.classify(transition), initial)
        laws = tuple(law.having(floats(new)) for law, new in zip(self.laws, values[2:]))
        stays = self.stays and self.stays.having(floats(values[-1]))
        return HiddenModel(initial, transition, laws, stays, self.stationary)

    def reordered(self, order: Ints) -> "HiddenModel":
        values = [self.initial[None, order], self.transition[np.ix_(order, order)]]
        return self.having(values + [part.values[order] for part in self.parts[2:]])

    def by_rising_mean(self) -> "HiddenModel":
        means = [law.means() for law in self.marginals]
        return self.reordered(np.lexsort([*means[::-1], np.sum(means, axis=0)]))

    def in_unit(self, offsets: Floats, scales: Floats) -> "HiddenModel":
        """The model of offset + scale * x, for each series."""
        count = len(self.laws)
        units = zip(self.laws, np.split(offsets, count), np.split(scales, count))
        return replace(self, laws=tuple(law.in_unit(offset, scale) for law, offset, scale in units))

    def free(self, held: Sequence[Flags] | None) -> list[Flags]:
        """Which entries of each part are estimated."""
        free = [np.ones(part.values.shape, bool) for part in self.parts]
        free[0] &= not self.stationary
        if self.stays:
            np.fill_diagonal(free[1], False)
        return free if held is None else [own & ~fixed for own, fixed in zip(free, held)]

    def parameter_count(self, held: Sequence[Flags] | None = None) -> int:
        return sum(
            int(np.maximum(free.sum(axis=1) - part.sums_to_one, 0).sum())
            for part, free in zip(self.parts, self.free(held))
        )

    def time_shares(self, start: Floats | None = None) -> Floats:
        """The long-run share of time in each state."""
        classes = graph.classify(self.transition)
        shares = linear.long_run(self.transition, classes, self.initial if start is None else start)
        if self.stays is None:
            return shares
        timed = shares * self.stays.means()
        by_class = np.bincount(classes.of_state, shares) / np.bincount(classes.of_state, timed)
        return normalized(timed * np.nan_to_num(by_class)[classes.of_state])

    @property
    def stay_laws(self) -> Stays:
        """A Markov chain's are geometric. The mean is infinite in a state that is never left."""
        means = 1 / (1 - self.transition.diagonal())
        return self.stays or NegativeBinomialStays(np.column_stack([means, np.ones(self.size)]))

    def simulate_states(self, steps: int, rng: np.random.Generator) -> Ints:
        path = simulation.paths(self.transition[None], draws(self.initial, 1, rng), steps, rng)[
            :, 0
        ]
        if self.stays is None:
            return path
        lengths = np.minimum(self.stays.sample(path, rng), steps)
        needed = np.searchsorted(np.cumsum(lengths), steps) + 1
        return np.repeat(path[:needed], lengths[:needed])[:steps]
