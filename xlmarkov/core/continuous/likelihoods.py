"""Likelihoods of proportional rates, from dated changes or from visits."""

from dataclasses import dataclass, field

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.continuous.uniformization import Gaps, chances_and_slopes
from xlmarkov.core.maximiser import Derivatives
from xlmarkov.core.regression.estimates import LogLinear

_NUDGE = 1e-7
_RIDGE = 0.05  # Without it, a coefficient that hardly matters would take up each whole step.


@dataclass
class DatedMove(LogLinear):
    """One move, over the spells in its origin: a Poisson regression."""

    lengths: Floats
    totals: Floats
    """Each term's sum over the spells that end in the move, (terms,)."""

    def value(self, point: Floats) -> float:
        value = self.totals @ point - (self.lifted(point)[0] - self.floors[0]) @ self.lengths
        return float(value) if np.isfinite(value) else -np.inf

    def derivatives(self, point: Floats) -> Derivatives:
        expected = self.terms * (self.lifted(point)[0] * self.lengths)
        return self.totals - expected.sum(axis=1), expected @ self.terms.T

    def sensitivities(self, point: Floats) -> Floats:
        return self.terms @ self.terms.T


@dataclass
class Panel(LogLinear):
    """States seen only at visits (Kalbfleisch and Lawless). Each gap occurs `weights` times."""

    gaps: Gaps
    weights: Floats
    _latest: tuple[bytes, float, Floats, Floats] | None = field(default=None, init=False)

    def _at(self, point: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, the lifted rates and the slopes in them. Searches ask twice."""
        if self._latest is None or self._latest[0] != point.tobytes():
            progress.report(0.5)
            lifted = self.lifted(point)
            chances, slopes = self._evaluated(lifted)
            value = float(self.weights @ np.log(chances))
            self._latest = point.tobytes(), value if value < np.inf else -np.inf, lifted, slopes
        return self._latest[1:]

    def _evaluated(self, lifted: Floats) -> tuple[Floats, Floats]:
        return chances_and_slopes(self.gaps, floats(np.maximum(lifted - self.floors[:, None], 0)))

    def _by_term(self, by_move: Floats) -> Floats:
        return (by_move[:, None] * self.terms).reshape(-1, by_move.shape[1])

    def value(self, point: Floats) -> float:
        return self._at(point)[0]

    def scoring(self, point: Floats) -> Derivatives:
        """The outer product of the scores (Berndt, Hall, Hall and Hausman)."""
        _, lifted, slopes = self._at(point)
        scores = self._by_term(slopes * lifted)
        weighted = scores * self.weights
        return weighted.sum(axis=1), weighted @ scores.T + _RIDGE * np.eye(len(point))

    def derivatives(self, point: Floats) -> Derivatives:
        """By differences of exact slopes. One nudge of a rate serves all its terms."""
        _, lifted, slopes = self._at(point)
        scores, weighted, rows = slopes * lifted, self.terms * self.weights, []
        for move in range(len(lifted)):
            progress.report(move / len(lifted))
            nudged = lifted.copy()
            nudged[move] *= 1 + _NUDGE
            bends = (scores - self._evaluated(nudged)[1] * nudged) / _NUDGE
            rows += [((bends * term) @ self.terms.T).ravel() for term in weighted]
        return (scores @ weighted.T).ravel(), (np.array(rows) + np.transpose(rows)) / 2

    def sensitivities(self, point: Floats) -> Floats:
        scores = self._by_term(self._at(point)[2])
        return scores @ scores.T
