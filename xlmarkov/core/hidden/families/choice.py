"""A first guess at the family that suits some series."""

import numpy as np

from xlmarkov.core.arrays import Floats

_FEW_VALUES = 6


def suited_family(series: Floats) -> str:
    """A family's name, for (series, steps) with NaN where missing."""
    families = {_family(x[~np.isnan(x)]) for x in series}
    if families <= {"bernoulli", "poisson"} and len(families) == 2:
        return "poisson"
    return families.pop() if len(families) == 1 else "normal"


def _family(x: Floats) -> str:
    """Neighbours are mostly in one state, so their differences show a state's own spread."""
    if np.isin(x, (0, 1)).all():
        return "bernoulli"
    if len(x) < 3:
        return "normal"
    changes, sums = np.diff(x), x[1:] + x[:-1]
    if not (x % 1).any():
        few = len(np.unique(x)) <= _FEW_VALUES
        if x.min() >= 0:
            # The mean is 1 for Poisson counts. The cap keeps changes of state from swaying it.
            dispersion = np.minimum(changes[sums > 0] ** 2 / sums[sums > 0], 6).mean()
            if (x.min() == 0 and np.median(x) <= 5) or (0.5 < dispersion < 1.9):
                return "poisson"
        if few:
            return "categorical"
    if x.min() > 0:
        lower, middle, upper = np.quantile(x, [0.05, 0.5, 0.95])
        varied = np.median(abs(changes) / sums) > 0.15
        if varied and upper - middle > 1.4 * (middle - lower):
            return "gamma"
    return "normal"
