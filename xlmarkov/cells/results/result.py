"""The result of a formula: an array with the labels along its edges."""

import html
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.frames import GROUP_LEVEL, STEP_LEVEL
from xlmarkov.cells.reading import Notes
from xlmarkov.cells.results.habits import PandasHabits
from xlmarkov.cells.values.cell import Cell, Label, Rows, as_label, spelled
from xlmarkov.charts.declared import Charted, Charts, Timeline, resolved
from xlmarkov.charts.plots import HeatMap, Plot
from xlmarkov.core.arrays import Array, Flags
from xlmarkov.errors import InputError

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_SHOWN_ROWS, _SHOWN_COLUMNS = 60, 30


@dataclass(frozen=True, eq=False, repr=False)
class Table(PandasHabits):
    """A formula's result.

    `table.cells` is what a sheet shows, `np.asarray(table)` is the body without its labels, and
    `table.to_pandas()` keeps the labels. `table["G2"]` picks a row or column by its label, and
    `table["dry", "wet"]` one entry. A table is valid input to the next formula, and `plot` draws
    it. `loc`, `iloc`, `round`, `T`, arithmetic and `@` give pandas objects.
    """

    values: Array
    """The body: two-dimensional, or one-dimensional for a single column."""
    top: list[Label] | None = None
    left: list[Label] | None = None
    corner: str = ""
    blank: Flags | None = None
    """Entries that a sheet shows as empty text."""
    heading_rows: int = 1
    """The rows that `top` takes in a sheet: as many as stood above the data, for a series."""
    across: bool = False
    """Whether a sheet shows it transposed, to lie along data given as one row."""
    index: Any = None
    """The pandas index of the data that a series stands beside."""
    notes: Notes = field(default_factory=Notes)
    """How the data were read: the rows of MC_READ."""
    charts: Charts = ()
    timeline: Callable[[], Timeline] | None = None
    """For a series that stands beside the data, when its rows fall."""

    @property
    def body(self) -> Array:
        return self.values[:, None] if self.values.ndim == 1 else self.values

    @property
    def cells(self) -> Rows:
        """A list of rows, labels included."""
        limits.require_listed("result", self.values.size, "Ask for less, or use np.asarray on it.")
        rows = self._rows(len(self.body), self.body.shape[1])
        if self.top is not None:
            blanks = [[""] * len(rows[0]) for _ in range(self.heading_rows - 1)]
            rows[:1] = [*blanks, rows[0]][: self.heading_rows]
        return [list(column) for column in zip(*rows)] if self.across else rows

    def _rows(self, height: int, width: int) -> Rows:
        body = self.body[:height, :width]
        if self.blank is not None:
            body = body.astype(object)
            body[self.blank.reshape(self.body.shape)[:height, :width]] = ""
        rows: Rows = body.tolist()
        for row, label in zip(rows, self.left or ()):
            row.insert(0, label)
        if self.top is not None:
            rows.insert(0, [self.corner] * (self.left is not None) + self.top[:width])
        return rows

    def to_pandas(self) -> pandas.DataFrame | pandas.Series[Any]:
        """A DataFrame, or a Series for a vector, a report or a single series."""
        import pandas

        index = None if self.left is None else pandas.Index(self.left, name=self.corner or None)
        index = index if self.index is None else self.index
        if self.values.ndim == 1:
            return pandas.Series(self.values, index, name=self.top[0] if self.top else None)
        return pandas.DataFrame(self.values, index, self.top).infer_objects()

    @property
    def chart(self) -> Plot | HeatMap | None:
        """What the formula's chart shows; None for a report."""
        blank = np.zeros(self.values.shape, bool) if self.blank is None else self.blank
        top, left = (None if e is None else list(map(spelled, e)) for e in (self.top, self.left))
        origin = (0 if top is None else self.heading_rows, int(left is not None))
        body = (self.body, top, left, blank.reshape(self.body.shape), self.corner)
        return resolved(self.charts, Charted(*body, origin, self.timeline, self.across))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result's chart with matplotlib, on `ax` or on a new figure."""
        from xlmarkov.charts import figures

        return figures.draw(chart_of(self), ax)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self.body[_place(self.left, key[0]), _place(self.top, key[1])]
        if self.left is not None and (self.top is None or as_label(key) in self.left):
            return self.values[_place(self.left, key)]
        if self.top is None or (self.values.ndim == 1 and key != self.top[0]):
            return self.values[key]
        column = self.body[:, _place(self.top, key)]
        if column.dtype == object and not any(isinstance(cell, str) for cell in column):
            return np.array(column.tolist())
        return column

    def _preview(self) -> tuple[list[list[str]], str]:
        height, width = self.body.shape
        rows = [[shown(cell) for cell in row] for row in self._rows(_SHOWN_ROWS, _SHOWN_COLUMNS)]
        cut = height > _SHOWN_ROWS or width > _SHOWN_COLUMNS
        size = f"({height:,} rows and {width:,} columns in all)" if cut else ""
        return rows, " ".join(filter(None, [size, self.notes.warning]))

    def __repr__(self) -> str:
        rows, note = self._preview()
        return f"{aligned(rows)}\n{note}".rstrip()

    def _repr_html_(self) -> str:
        rows, note = self._preview()
        lines = []
        for i, row in enumerate(rows):
            heading_row = i == 0 and self.top is not None
            tags = [
                "th" if heading_row or (j == 0 and self.left) else "td" for j in range(len(row))
            ]
            line = "".join(f"<{tag}>{html.escape(text)}</{tag}>" for tag, text in zip(tags, row))
            lines.append(f"<tr>{line}</tr>")
        # The classes stop Jupyter from typesetting a label between dollar signs.
        plain = 'class="tex2jax_ignore mathjax_ignore"'
        below = f"<p {plain}>{html.escape(note)}</p>" if note else ""
        return f"<table {plain}>{''.join(lines)}</table>{below}"


@dataclass(frozen=True, eq=False, repr=False)
class Stacked(Table):
    """Matrices one above another, for named groups or for steps in time."""

    layers: tuple[Table, ...] = ()
    groups: list[Label] | None = None

    def to_pandas(self) -> pandas.DataFrame:
        """One DataFrame, indexed by group (or step) and origin."""
        import pandas

        tables = [pandas.DataFrame(layer.to_pandas()) for layer in self.layers]
        # A model block's kind must survive, for the frame to read back.
        kind = self.layers[0].corner.partition(" (")[0]
        names = [GROUP_LEVEL if self.groups else STEP_LEVEL, kind if kind == "rain" else "from"]
        return pandas.concat(tables, keys=self.groups or range(1, len(tables) + 1), names=names)

    @property
    def chart(self) -> HeatMap | None:
        """The layers' heat maps, one above another."""
        maps = [replace(layer, charts=self.charts).chart for layer in self.layers]
        heat = [each for each in maps if isinstance(each, HeatMap)]
        if not heat:
            return None
        left, places, start = [], [], 0
        for name, each in zip(self.groups or range(1, len(heat) + 1), heat):
            left += [f"{spelled(name)}: {state}" for state in each.left]
            rows, columns = each.places[0]
            places.append((slice(start + rows.start, start := start + rows.stop), columns))
        values = np.vstack([each.values for each in heat])
        walls = np.zeros(values.shape, bool)
        return replace(heat[0], values=values, walls=walls, left=left, places=places)


class Number(float):
    """A result that is one number."""

    notes: Notes


def chart_of(result: Table | float) -> Plot | HeatMap:
    if (chart := result.chart if isinstance(result, Table) else None) is None:
        raise InputError("plot: this result is a few separate figures, so it has no chart.")
    return chart


def _place(labels: list[Label] | None, key: Any) -> Any:
    if labels is None:
        return key
    if as_label(key) not in labels:
        raise KeyError(key)
    return labels.index(as_label(key))


def shown(cell: Cell, digits: int = 6) -> str:
    """A cell as text for reading."""
    if isinstance(cell, float):
        if np.isnan(cell):
            return "#N/A"
        return f"{cell:.0f}" if 10**digits <= abs(cell) < 1e15 else f"{cell:.{digits}g}"
    return "" if cell is None else spelled(cell)


def aligned(rows: list[list[str]]) -> str:
    """Rows of text in columns."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
