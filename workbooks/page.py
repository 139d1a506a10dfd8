"""A sheet's content, laid out in lanes so that no two things can overlap."""

from dataclasses import dataclass
from typing import TypeAlias

from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call, Input, Slice

Source: TypeAlias = Input | Call | Slice
CHART_ROWS = 16


@dataclass(frozen=True, eq=False)
class Plain:
    """Ordinary spreadsheet cells. Text that starts with = is a formula.

    `{0}`, `{1}`, ... in a formula stand for the ranges of `sources`, and `{north}`, `{east}`,
    `{south}` and `{west}` for the cells next to it.
    """

    cells: Rows
    sources: "tuple[Source | Plain, ...]" = ()


@dataclass(frozen=True)
class Drawing:
    """The declared charts of some results, on one pair of axes. The titles may be changed."""

    calls: tuple[Call, ...]
    x_title: str = ""
    y_title: str = ""


@dataclass(frozen=True)
class Item:
    caption: str
    content: Input | Call | Plain | Drawing
    row: int
    column: int
    number_format: str = "General"
    heat: bool = False


class Page:
    """Things are added down the current lane; `next_lane` starts a new one to its right."""

    def __init__(self, name: str, title: str, *lines: str) -> None:
        self.name, self.title, self.lines = name, title, lines
        self.items: list[Item] = []
        self.names: dict[str, Input] = {}
        """Ranges to give names to."""
        self._top = len(lines) + 3
        self._row, self._column, self._width = self._top, 0, 0

    def add(
        self,
        caption: str,
        content: Input | Call | Plain | Drawing,
        number_format: str = "General",
        heat: bool = False,
    ) -> None:
        self.items.append(Item(caption, content, self._row + 1, self._column, number_format, heat))
        if isinstance(content, Drawing):
            height, width = CHART_ROWS, 1
        else:
            height, width = len(content.cells), len(content.cells[0])
        self._row += height + 2
        self._width = max(self._width, width)

    def input(self, caption: str, cells: Rows, number_format: str = "General") -> Input:
        self.add(caption, given := Input(caption, cells), number_format)
        return given

    def result(
        self, caption: str, call: Call, number_format: str = "0.000", heat: bool = False
    ) -> Call:
        self.add(caption, call, number_format, heat)
        return call

    def chart(self, caption: str, *calls: Call, x_title: str = "", y_title: str = "") -> None:
        self.add(caption, Drawing(calls, x_title, y_title))

    def next_lane(self) -> None:
        self._row, self._column, self._width = self._top, self._column + self._width + 1, 0
