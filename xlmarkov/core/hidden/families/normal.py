import math
from typing import ClassVar

import numpy as np

from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.compiling import kernel
from xlmarkov.core.hidden.families.law import Domain, Law


class Normal(Law):
    parameters: ClassVar = {"mean": Domain.REAL, "sd": Domain.POSITIVE}

    def log_density(self, x: Floats) -> Floats:
        return _log_density(floats(x), floats(self.values))


@kernel
def _log_density(x: Floats, values: Floats) -> Floats:
    result = np.empty((len(values), len(x)))
    for state in range(len(values)):
        mean, scale = values[state, 0], math.sqrt(0.5) / values[state, 1]
        peak = math.log(scale / math.sqrt(math.pi))
        for t in range(len(x)):
            result[state, t] = peak - ((x[t] - mean) * scale) ** 2
    return result
