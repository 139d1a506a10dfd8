"""A hidden model, and its likelihood."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Floats
from xlmarkov.core.hidden import markov
from xlmarkov.core.hidden.families import Law
from xlmarkov.core.hidden.observations import Observations

_BLOCK_ENTRIES = 30_000  # Densities are computed in blocks that stay in the processor's cache.


@dataclass(frozen=True)
class HiddenModel:
    initial: Floats
    transition: Floats
    laws: tuple[Law, ...]

    @property
    def size(self) -> int:
        return len(self.initial)


def loglik(model: HiddenModel, observations: Observations) -> float:
    """The log-likelihood, in memory that does not grow with the length of the series."""
    bounds, total = observations.bounds, 0.0
    carried, no_history = np.empty(model.size), np.empty((0, 0, 0))
    block = max(_BLOCK_ENTRIES // model.size, 1000)
    for start in range(0, len(observations), block):
        stop = min(start + block, len(observations))
        spanned = slice(bounds.searchsorted(start, "right") - 1, bounds.searchsorted(stop) + 1)
        evidence = observations.evidence(model.laws, start, stop)
        total += markov.forward(
            model.initial, model.transition, evidence, bounds[spanned] - start, carried, no_history
        )[0]
    return total
