from typing import ClassVar

import numpy as np

from xlmarkov.core.arrays import Floats
from xlmarkov.core.hidden.families.law import Domain, Law


class Categorical(Law):
    """Observations are symbol codes, and `values` has a column for each symbol."""

    parameters: ClassVar = {"p": Domain.CHANCE}
    discrete = True

    def log_density(self, x: Floats) -> Floats:
        return np.log(self.values)[:, x.astype(np.int64)]
