"""A chart as a formula declares it: by the names of its result's columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Protocol

import numpy as np

from xlmarkov.charts.plots import HeatMap, Place, Plot, Style, Trace
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats


@dataclass(frozen=True)
class Timeline:
    """When each row of a series falls, and the rows in order of time with -1 for a break."""

    title: str
    times: Floats
    order: Ints
    dated: bool


@dataclass(frozen=True)
class Charted:
    """A result, as much as a chart needs of it."""

    body: Array
    top: list[str] | None
    left: list[str] | None
    blank: Flags
    corner: str
    origin: tuple[int, int]
    """Where the body starts among the result's cells."""
    timeline: Callable[[], Timeline] | None = None
    turned: bool = False
    """Whether these rows are columns in a sheet."""

    def place(self, rows: slice, columns: slice) -> Place:
        down, across = self.origin
        rows = slice(rows.start + down, rows.stop + down, rows.step)
        columns = slice(columns.start + across, columns.stop + across)
        return (columns, rows) if self.turned else (rows, columns)

    def columns(self, pattern: str) -> list[int]:
        return [k for k, name in enumerate(self.top or ()) if fnmatchcase(name, pattern)]

    def numbers(self, column: int) -> Floats | None:
        """None for a column of text."""
        cells = self.body[:, column]
        if cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells):
            return None
        return floats(np.where(self.blank[:, column], np.nan, cells))


@dataclass(frozen=True)
class Chart:
    """Columns `y` against `x`.

    By default `y` is every other column, and `x` is the row labels, the data's times or the row
    numbers. Text in `x`, or several columns, names categories. A name may end in `*`.
    """

    style: Style
    y_title: str
    x: str | tuple[str, ...] = ()
    y: str | tuple[str, ...] = ()
    x_title: str = ""
    skip: str = ""
    """A column that the default `y` leaves out."""
    only_first: bool = False
    """Whether the columns have different units, so that only the first is drawn."""
    styles: Mapping[str, Style] = field(default_factory=dict)
    """For columns that differ from `style`; with `by`, for groups."""
    band: bool = False
    """Whether columns `lower` and `upper` are the limits of the first of `y`."""
    by: str = ""
    """A column with a trace for each run of its values."""
    first_row: int = 1
    """The number of the first row, if `x` is the row numbers."""
    last: str = ""
    """The label of a closing row that is not drawn."""
    across: bool = False
    """Whether the first row is drawn, along the headings that `y` names."""
    labels: bool = False
    """Whether the values are states."""
    log: bool = False
    from_zero: bool = True
    paired: bool = False
    """Whether `y` names two sets of columns, whose members share their colours."""

    def of(self, result: Charted) -> Plot | None:
        """None if the result lacks the columns, as another `show` may make it."""
        if self.across:
            return replace(self, across=False, y=()).of(self._first_row(result))
        if self.last and result.body[-1, 0] == self.last:
            result = replace(result, body=result.body[:-1], blank=result.blank[:-1])
        keys = [result.columns(name)[:1] for name in _several(self.x)]
        if not all(keys) or not len(result.body):
            return None
        x_columns = [key[0] for key in keys]
        chosen = [k for name in _several(self.y) for k in result.columns(name)]
        if not self.y:
            others = x_columns + result.columns(self.skip)[:1]
            chosen = [k for k in range(result.body.shape[1]) if k not in others]
        chosen = chosen[:1] if self.only_first else chosen
        levels, values = self._values(result, chosen)
        if not chosen or any(each is None for each in values):
            return None
        plot, base = self._frame(result, x_columns)
        traces = [self._trace(result, base, k, y) for k, y in zip(chosen, values)]
        if self.by:
            traces = self._runs(result, traces[0])
        title = f"{self.y_title} {traces[0].name}" if self.only_first else self.y_title
        return replace(
            plot, y_title=title, traces=tuple(traces), y_names=levels, paired=self.paired
        )

    def _first_row(self, result: Charted) -> Charted:
        chosen = result.columns(_several(self.y)[0])
        span = slice(chosen[0], chosen[-1] + 1)
        body, blank = result.body[:1, span].T, result.blank[:1, span].T
        origin = (result.origin[1] + chosen[0], result.origin[0])
        return Charted(body, None, None, blank, "", origin, turned=True)

    def _values(self, result: Charted, chosen: list[int]) -> tuple[list[str] | None, list[Any]]:
        if not self.labels:
            return None, [result.numbers(k) for k in chosen]
        cells = result.body[:, chosen].T.tolist()
        found = {cell for column in cells for cell in column if cell == cell}
        levels = sorted(found, key=lambda cell: (isinstance(cell, str), cell))
        code = {cell: k for k, cell in enumerate(levels)}
        return list(map(_text, levels)), [floats([code.get(c, np.nan) for c in x]) for x in cells]

    def _frame(self, result: Charted, keys: list[int]) -> tuple[Plot, Trace]:
        """The axes, and a trace that has its x and no y yet."""
        height = len(result.body)
        rows, x = slice(0, height), floats(np.arange(height))
        title = self.x_title or (self.x if isinstance(self.x, str) else "")
        plot = Plot(title, self.y_title, (), log=self.log, from_zero=self.from_zero)
        trace = Trace("", self.style, x, x)
        if keys:
            trace = replace(trace, places={"x": result.place(rows, slice(keys[0], keys[-1] + 1))})
            if len(keys) == 1 and (numbers := result.numbers(keys[0])) is not None:
                order = None if self.by else np.argsort(numbers, kind="stable")
                return plot, replace(trace, x=numbers, order=order)
            joint = " > " if _several(self.x)[0] == "from" else ": "
            names = [joint.join(filter(None, map(_text, row))) for row in result.body[:, keys]]
            return replace(plot, x_names=names), trace
        if result.left is not None:
            places = {"x": result.place(rows, slice(-1, 0))}
            return replace(plot, x_names=result.left), replace(trace, places=places)
        if result.timeline is None:
            return plot, replace(trace, x=x + self.first_row)
        line = result.timeline()
        plot = replace(plot, x_title=line.title, dated=line.dated)
        return plot, replace(trace, x=line.times, order=line.order)

    def _trace(self, result: Charted, base: Trace, column: int, y: Floats) -> Trace:
        name, rows = result.top[column] if result.top else "", slice(0, len(y))
        held = {} if self.labels else {"y": column}
        band: list[Any] = []
        stem = _several(self.y)[0].rstrip("*") if self.band else ""
        if self.band and name.startswith(stem) and result.top:
            ends = {end: result.top.index(end + name[len(stem) :]) for end in ("lower", "upper")}
            band, held = list(map(result.numbers, ends.values())), held | ends
        places = {role: result.place(rows, slice(k, k + 1)) for role, k in held.items()}
        if result.top and result.origin[0]:
            places["name"] = result.place(slice(-1, 0), slice(column, column + 1))
        style = next((s for key, s in self.styles.items() if fnmatchcase(name, key)), self.style)
        return replace(
            base, name=name, style=style, y=y, band=tuple(band), places=base.places | places
        )

    def _runs(self, result: Charted, whole: Trace) -> list[Trace]:
        names = list(map(_text, result.body[:, result.columns(self.by)[0]]))
        starts = [k for k, name in enumerate(names) if not k or name != names[k - 1]]
        runs = []
        for start, stop in zip(starts, [*starts[1:], len(names)]):
            places = {
                role: (slice(rows.start + start, rows.start + stop), columns)
                for role, (rows, columns) in whole.places.items()
                if role != "name"
            }
            run, name = whole.part(np.arange(start, stop)), names[start]
            style = self.styles.get(name, self.style)
            runs.append(replace(run, name=name, style=style, places=places))
        return runs


@dataclass(frozen=True)
class Heat:
    """The body as shaded cells."""

    lattice: bool = False
    moves_only: bool = False
    """Whether to leave out the columns of a model block that are no states."""

    def of(self, result: Charted) -> HeatMap | None:
        height, width = result.body.shape
        if result.body.dtype.kind not in "biuf" or not (self.lattice or width > 1):
            return None
        top = result.top or [str(k + 1) for k in range(width)]
        left = result.left or [str(k + 1) for k in range(height)]
        kept = [k for k, name in enumerate(top) if not self.moves_only or name in left]
        span = slice(kept[0], kept[-1] + 1)
        down, _, across = result.corner.partition(" (")[0].partition(" \\ ")
        titles = ("column", "row") if self.lattice else (across, down) if across else ("to", "from")
        values, places = floats(result.body[:, span]), [result.place(slice(0, height), span)]
        return HeatMap(
            *titles, values, result.blank[:, span], top[span], left, places, self.lattice
        )


class Declared(Protocol):
    def of(self, result: Charted) -> Plot | HeatMap | None: ...


type Charts = Declared | tuple[Declared, ...]
"""Of several, the first that suits the result is drawn."""


def resolved(charts: Charts, result: Charted) -> Plot | HeatMap | None:
    choices = charts if isinstance(charts, tuple) else (charts,)
    return next(filter(None, (chart.of(result) for chart in choices)), None)


def _several(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _text(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


MATRIX, MODEL, LATTICE = Heat(), Heat(moves_only=True), Heat(lattice=True)
SHARES = Chart("bars", "probability", x_title="state")
STATE_PATH = Chart("steps", "state", labels=True)
