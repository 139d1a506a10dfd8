from typing import ClassVar

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.hidden.families.law import Domain, Law


class Poisson(Law):
    parameters: ClassVar = {"rate": Domain.RATE}
    discrete = True
    support = "a whole number, 0 or more"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return np.asarray((x >= 0) & (x == np.floor(x)) & (x < 2**53))

    def log_density(self, x: Floats) -> Floats:
        rate = self.column(0)
        return np.asarray(scipy.special.xlogy(x, rate) - rate - scipy.special.gammaln(x + 1))
