"""A grid whose cells are places in space, to be painted and resized."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from xlmarkov import limits
from xlmarkov.cells.block import Range
from xlmarkov.cells.values.cell import Rows
from xlmarkov.cells.values.scalars import Bounds, read_number
from xlmarkov.widgets.inputs import versions
from xlmarkov.widgets.inputs.grid import Grid, Request
from xlmarkov.widgets.inputs.versions import Version


class Canvas(Grid):
    """`brushes` gives the text that each paint writes."""

    page: ClassVar = (20, 20)

    def __init__(self, name: str, brushes: dict[str, str], cells: Range, example: Range) -> None:
        self._brushes = brushes
        super().__init__(name, cells, example)

    def _study(self, before: Version) -> None:
        """Its rows and columns are no states, and it has no headings."""

    def _cleared(self) -> Rows:
        return versions.resized([], *self.version.shape)

    def _edits(self, at: Request) -> dict[str, Callable[[Rows], Rows]]:
        column = partial(versions.with_column, after=at.get("right", 0))
        edits = super()._edits(at) | {"Add column": column}
        if "size" in at:
            height, width = (int(read_number(n, "size", Bounds(1), True)) for n in at["size"])
            limits.require("size", height * width, limits.GRID_CELLS, "cells", "Ask for less.")
            edits["resize"] = partial(versions.resized, height=height, width=width)
        return edits

    def _details(self) -> dict[str, Any]:
        return {"brushes": self._brushes, "resizable": True}


class Overlay(Canvas):
    """A canvas that keeps the shape of another, or is one cell that stands for all."""

    def __init__(self, name: str, brushes: dict[str, str], cells: Range, base: Canvas) -> None:
        super().__init__(name, brushes, cells, None)
        self._base, self._followed = base, base.version
        self._earlier: WeakKeyDictionary[Version, Rows] = WeakKeyDictionary()

    def follow(self) -> None:
        """When the base's edit is undone, what it cut from the overlay comes back too."""
        base, rows = self._base.version, self.version.rows
        matched = self.version.shape == self._followed.shape
        self._earlier[self._followed], self._followed = rows, base
        if self.version.shape == base.shape or not (matched or self.blank):
            return
        if (earlier := self._earlier.get(base)) is not None:
            rows = earlier
        elif base.reshaping and matched:
            rows = base.reshaping(rows)
        self.become(self.version.having(versions.resized(rows, *base.shape)))

    def _edits(self, at: Request) -> dict[str, Callable[[Rows], Rows]]:
        return {}

    def _replaced_by(self, block: Rows, at: Request) -> bool:
        return bool(at.get("everything"))

    def _details(self) -> dict[str, Any]:
        return {"brushes": self._brushes}
