"""Finds the formulas that fill part of an area, by their numbers in the workbook's list."""

from collections import Counter
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.book import CellFormula


class Places:
    def __init__(self, formulas: list[CellFormula]) -> None:
        """The formulas come sheet by sheet, in reading order."""
        bounds = np.array([formula.area[1:] for formula in formulas], np.int64).reshape(-1, 4)
        self._tops, self._lefts, self._bottoms, self._rights = bounds.T.copy()
        counts = Counter(formula.area.sheet for formula in formulas)
        self._sheets = {
            sheet: slice(end - counts[sheet], end)
            for sheet, end in zip(counts, accumulate(counts.values()))
        }
        self._anchors = {formula.area[:3]: k for k, formula in enumerate(formulas)}
        self._reach = self._bottoms.copy()
        for span in self._sheets.values():
            np.maximum.accumulate(self._bottoms[span], out=self._reach[span])

    def grow(self, k: int, area: Area) -> None:
        self._bottoms[k], self._rights[k] = area.bottom, area.right
        later = self._reach[k : self._sheets[area.sheet].stop]
        np.maximum(later, area.bottom, out=later)

    def within(self, area: Area) -> NDArray[np.intp]:
        if area.is_cell and area[:3] in self._anchors:
            return np.array([self._anchors[area[:3]]])
        span = self._sheets.get(area.sheet, slice(0, 0))
        start = span.start + self._reach[span].searchsorted(area.top)
        rows = slice(start, span.start + self._tops[span].searchsorted(area.bottom + 1))
        meets = (self._lefts[rows] <= area.right) & (self._rights[rows] >= area.left)
        return np.asarray(start + (meets & (self._bottoms[rows] >= area.top)).nonzero()[0])
