"""What a family must provide."""

import enum
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xlmarkov.core.arrays import Flags, Floats


class Domain(enum.Enum):
    """Where a parameter lies: the ends, and whether they are excluded."""

    REAL = (-np.inf, np.inf, True)
    POSITIVE = (0.0, np.inf, True)
    RATE = (0.0, np.inf, False)
    CHANCE = (0.0, 1.0, False)
    CORRELATION = (-1.0, 1.0, True)


@dataclass(frozen=True)
class Law(ABC):
    """The law of one series. `values` has a row for each state and a column for each parameter."""

    values: Floats

    parameters: ClassVar[dict[str, Domain]]
    discrete: ClassVar[bool] = False
    support: ClassVar[str] = "any number"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return np.ones(x.shape, bool)

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """A row for each state and a column for each observation."""

    def column(self, index: int) -> Floats:
        """One parameter, shaped to broadcast against observations."""
        return self.values[:, index, None]
