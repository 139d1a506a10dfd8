"""A sheet's content, laid out in lanes so that no two things can overlap."""

from dataclasses import dataclass

from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call, Input, Slice, column_of

type Source = Input | Call | Slice
CHART_ROWS = 16


class Pasted(Input):
    """Cells that the user may replace by a table of any height, and up to `columns` wide."""

    def __init__(self, name: str, cells: Rows, columns: int) -> None:
        super().__init__(name, cells)
        self.columns = max(columns, len(cells[0]))


class Padded(Call):
    """A result with room to grow. Calc does not spill, so it fills a fixed range."""

    def __init__(self, result: Call, rows: int, columns: int) -> None:
        super().__init__("MC_PAD", result, rows, columns)
        self.result = result


@dataclass(frozen=True, eq=False)
class Plain:
    """Ordinary spreadsheet cells. Text that starts with = is a formula.

    `{0}`, `{1}`, ... in a formula stand for the ranges of `sources`, and `{north}`, `{east}`,
    `{south}` and `{west}` for the cells next to it.
    """

    cells: Rows
    sources: tuple[Source | Plain, ...] = ()


@dataclass(frozen=True)
class Drawing:
    """The declared charts of some results, on one pair of axes. The titles may be changed."""

    calls: tuple[Call, ...]
    x_title: str = ""
    y_title: str = ""
    times: Slice | None = None
    """For a result that has room and goes row for row with some data: their column of times."""
    bars: int = 0
    """For a result that has room: how many of its rows to keep a bar for."""

    @property
    def rows(self) -> int:
        return max(CHART_ROWS, self.bars + 4)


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
            height, width = content.rows, 1
        else:
            height, width = len(content.cells), len(content.cells[0])
            width = content.columns if isinstance(content, Pasted) else width
        self._row += height + 2
        self._width = max(self._width, width)

    def input(self, caption: str, cells: Rows, number_format: str = "General") -> Input:
        self.add(caption, given := Input(caption, cells), number_format)
        return given

    def pasted(
        self, caption: str, cells: Rows, columns: int, number_format: str = "General"
    ) -> Pasted:
        """It ends its lane, since it may grow downwards."""
        self.add(caption, given := Pasted(caption, cells, columns), number_format)
        self.next_lane()
        return given

    def result(
        self,
        caption: str,
        call: Call,
        number_format: str = "0.000",
        heat: bool = False,
        room: tuple[int, int] | None = None,
    ) -> Call:
        """`room` is the rows and columns to keep for a result whose size depends on the data."""
        self.add(caption, Padded(call, *room) if room else call, number_format, heat)
        return call

    def chart(
        self,
        caption: str,
        *calls: Call,
        x_title: str = "",
        y_title: str = "",
        times: Slice | None = None,
        bars: int = 0,
    ) -> None:
        self.add(caption, Drawing(calls, x_title, y_title, times, bars))

    def next_lane(self) -> None:
        self._row, self._column, self._width = self._top, self._column + self._width + 1, 0


class DataSheet(Page):
    """One table at A1, which formulas take as whole columns. Its notes stand to the right."""

    def __init__(
        self, name: str, cells: Rows, columns: int, *lines: str, number_format: str = "General"
    ) -> None:
        super().__init__(name, "Your data go here", *lines)
        self.table = Pasted(name, cells, columns)
        self.items.append(Item("", self.table, 0, 0, number_format))

    def column(self, place: int) -> Slice:
        return column_of(self.table, place)
