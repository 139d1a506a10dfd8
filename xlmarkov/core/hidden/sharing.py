"""The M-step of an emission in which some parameters are common to all states (ECM)."""

from dataclasses import replace

import numpy as np

from xlmarkov.core.arrays import Floats
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.parameters import LARGEST

_STEP = 1e-3


def fitted_with_shared(emission: Emission, x: Floats, weights: Floats) -> Floats:
    """Each state's own parameters given the shared ones; then a Newton step in each of those."""
    held = ~emission.free
    held[:, emission.shared] = True
    values = emission.holding(held).fitted(x, weights)
    positive = weights > 0

    def score(column: int, value: float) -> float:
        trial = values.copy()
        trial[:, column] = value
        try:
            return float((emission.having(trial).log_density(x) * weights)[positive].sum())
        except np.linalg.LinAlgError:
            return -np.inf

    for column in (k for k in emission.shared if emission.free[:, k].all()):
        domain, now = emission.domains[column], float(values[0, column])
        scale = emission.having(values).scales()[:, column].min()
        below, here, above = (score(column, now + k * _STEP * scale) for k in (-1, 0, 1))
        slope, bend = (above - below) / (2 * _STEP), (2 * here - above - below) / _STEP**2
        step = np.nan_to_num(slope / max(bend, 2 * abs(slope), 1e-300)) * scale
        low, high = (domain.least_fitted, LARGEST) if domain.reciprocal else (-np.inf, np.inf)
        tried = (float(np.clip(now + step / 4**k, low, high)) for k in range(3))
        values[:, column] = next((each for each in tried if score(column, each) >= here), now)
    return values


def pooled(emission: Emission, x: Floats, weights: Floats) -> Floats:
    """A start: each state's own fit, with the shared parameters averaged."""
    values = emission.fitted(x, weights)
    for column in emission.shared:
        power = -1 if emission.domains[column].reciprocal else 1
        values[:, column] = np.average(values[:, column] ** power, weights=weights.sum(1)) ** power
    return values


def tied(emission: Emission, columns: tuple[int, ...]) -> Emission:
    """With these columns shared: at a held entry's value if there is one, or else at their mean."""
    values, held = emission.values.copy(), ~emission.free
    for k in columns:
        values[:, k] = values[held[:, k], k][0] if held[:, k].any() else values[:, k].mean()
        held[:, k] = held[:, k].any()
    return replace(emission, values=values, shared=columns).holding(held)
