from typing import ClassVar

import numpy as np

from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.hidden.families.law import Domain, Law


class Bernoulli(Law):
    parameters: ClassVar = {"p": Domain.CHANCE}
    discrete = True
    support = "0 or 1"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return np.asarray((x == 0) | (x == 1))

    def log_density(self, x: Floats) -> Floats:
        return np.where(x == 1, np.log(self.column(0)), np.log1p(-self.column(0)))
