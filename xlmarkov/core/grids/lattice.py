"""A walk on a rectangular grid of unknown, boundary and wall cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from xlmarkov.core.arrays import Array, Flags, Floats, Ints

WALL, UNKNOWN, BOUNDARY = 0, 1, 2
DIRECTIONS = "NESW"


@dataclass(frozen=True)
class Lattice:
    """Bit k of a cell's `favoured` gives DIRECTIONS[k] the weight `bias` in place of 1.

    The three arrays are `(rows, columns)`.
    """

    kinds: Array
    values: Floats
    favoured: Array
    bias: float

    @cached_property
    def connected(self) -> Flags:
        """The unknown cells from which a walk can reach the boundary, `(rows, columns)`."""
        regions, count = scipy.ndimage.label(self.kinds != WALL)
        bounded = np.zeros(count + 1, bool)
        bounded[regions[self.kinds == BOUNDARY]] = True
        return np.asarray(bounded[regions] & (self.kinds == UNKNOWN))

    @property
    def weights(self) -> Floats:
        """The weight of each direction for each value of `favoured`, `(16, 4)`."""
        return np.where(np.arange(16)[:, None] >> np.arange(4) & 1, self.bias, 1.0)

    @property
    def offsets(self) -> Ints:
        """How far each direction moves in a `framed` array, `(4,)`."""
        width = self.kinds.shape[1] + 2
        return np.array([-width, 1, width, -1])

    @property
    def walkable(self) -> Array:
        """The `framed` kinds, with cut-off cells walled up."""
        return self.framed(self.kinds * (self.connected | (self.kinds == BOUNDARY)))

    def framed(self, cells: Array) -> Array:
        """`cells`, flat, inside a frame of zeros (walls), so that kernels need no edge tests."""
        rows, columns = self.kinds.shape
        frame = np.zeros((rows + 2, columns + 2), cells.dtype)
        frame[1:-1, 1:-1] = cells
        return frame.ravel()

    def filled(self, framed: Floats, on_boundary: Floats | float) -> Floats:
        """A `framed` result as `(rows, columns)`, with NaN for walls and cut-off cells."""
        inner = framed.reshape(self.kinds.shape[0] + 2, -1)[1:-1, 1:-1]
        return np.where(
            self.connected, inner, np.where(self.kinds == BOUNDARY, on_boundary, np.nan)
        )
