"""Fewer points for a screen. A spike or a thin wall must survive."""

import math

import numpy as np

from xlmarkov.charts.plots import Trace
from xlmarkov.core.arrays import Array, Flags, Floats


def thinned_trace(trace: Trace, most: int) -> Trace:
    """The first, lowest and highest point of each stretch, and the very last."""
    count = len(trace.y)
    if count <= most:
        return trace
    if trace.style == "dots" and (np.diff(trace.x) < 0).any():  # A cloud must keep its shape.
        extremes = [f(np.nan_to_num(v)) for v in (trace.x, trace.y) for f in (np.argmin, np.argmax)]
        return trace.part(np.union1d(np.arange(0, count, math.ceil(count / most)), extremes))
    stride = math.ceil(3 * count / most)
    starts = np.arange(0, count, stride)
    stretches = np.pad(trace.y, (0, -count % stride), constant_values=np.nan).reshape(-1, stride)
    lowest, highest = (np.fmin(sign * stretches, np.inf).argmin(axis=1) for sign in (1, -1))
    # A break too short to see is passed over, or a line of many would vanish.
    firsts = (~np.isnan(stretches)).argmax(axis=1)
    picked = np.concatenate([starts + firsts, starts + lowest, starts + highest, [count - 1]])
    return trace.part(np.unique(picked))


def thinned_grid(values: Floats, walls: Flags, most: int) -> tuple[Floats, Flags, tuple[int, int]]:
    """Blocks of cells, and their size.

    A block with any wall is one. Another shows its value that is furthest from its mean.
    """
    down, across = (math.ceil(size / most) for size in values.shape)
    if down == across == 1:
        return values, walls, (1, 1)

    def blocks(cells: Array, filler: float) -> Array:
        room = ((0, -cells.shape[0] % down), (0, -cells.shape[1] % across))
        padded = np.pad(cells, room, constant_values=filler)
        tiles = padded.reshape(len(padded) // down, down, -1, across).swapaxes(1, 2)
        return tiles.reshape(*tiles.shape[:2], -1)

    cells: Floats = blocks(values, np.nan)
    low, high = np.fmin.reduce(cells, axis=2), np.fmax.reduce(cells, axis=2)
    with np.errstate(all="ignore"):
        mean = np.nansum(cells, axis=2) / (~np.isnan(cells)).sum(axis=2)
        # On an even slope the two tie, and rounding must not speckle the picture.
        shown = np.where(mean - low > 1.5 * (high - mean), low, high)
    return np.asarray(shown, float), np.asarray(blocks(walls, False).any(axis=2)), (down, across)
