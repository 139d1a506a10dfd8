"""What a chart shows, as plain data for a host to draw."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Floats, Ints

type Style = Literal["line", "dashed", "faint", "steps", "dots", "bars"]
type Place = tuple[slice, slice]
"""Rows and columns of a result as a sheet shows it."""

COLOURS = (
    "#2f7ddc", "#e8912d", "#3aa76d", "#d9534f", "#9470c8", "#a0785a", "#45b3c9", "#d977b8",
    "#a3a832", "#1d4f91", "#9c5a0e", "#1f6b43", "#8f2624", "#583a86", "#7fb2f0", "#f2bd7c",
    "#86d1a8", "#ef9b98", "#c2a9e6", "#5c6470",
)  # fmt: skip
GREY = "#8a8f98"
HEAT = ("#f4f8fe", "#5c9ce6")
MOST_KEYS = len(COLOURS)
_FEW_POINTS = 12
EPOCH = np.datetime64("1899-12-30", "s")


@dataclass(frozen=True)
class Derived:
    """Values that no cell of a result holds, as a sheet's formula for each of them.

    `{0}`, `{1}`, ... are one row's cells in the `places`, and `{above}` is the value before.
    """

    formula: str
    places: tuple[Place, ...]


@dataclass(frozen=True)
class Trace:
    """One value for each row of a result."""

    name: str
    style: Style
    x: Floats
    y: Floats
    band: tuple[Floats, ...] = ()
    """The lower and upper limits, if there are any."""
    order: Ints | None = None
    """The rows in the order to join them, with -1 for a break."""
    places: dict[str, Place] = field(default_factory=dict)
    """Which cells hold the name, x, y, lower and upper, where the result has them."""
    derived: dict[str, Derived] = field(default_factory=dict)

    def joined(self) -> Trace:
        """In drawing order, with NaN at each break and for infinity."""
        columns = [np.where(np.isinf(each), np.nan, each) for each in (self.x, self.y, *self.band)]
        if self.order is not None:
            columns = [np.append(each, np.nan)[self.order] for each in columns]
        return Trace(self.name, self.style, columns[0], columns[1], tuple(columns[2:]))

    @property
    def marked(self) -> Flags:
        """The points of a joined trace that need a dot: a line hides few, or lone ones."""
        seen = ~np.isnan(self.x + self.y)
        if self.style == "dots" or (self.style == "line" and len(seen) <= _FEW_POINTS):
            return seen
        beside = np.pad(seen, 1)
        return np.asarray(seen & ~beside[:-2] & ~beside[2:])

    def part(self, rows: Ints) -> Trace:
        return Trace(
            self.name, self.style, self.x[rows], self.y[rows], tuple(b[rows] for b in self.band)
        )


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    traces: tuple[Trace, ...]
    x_names: list[str] | None = None
    """If x numbers some categories, their names. They are listed down the side."""
    y_names: list[str] | None = None
    dated: bool = False
    """Whether x is in days from `EPOCH`, as in a sheet."""
    log: bool = False
    from_zero: bool = False
    paired: bool = False
    """Whether the second half of the traces take the colours of the first."""
    base: float | None = None
    """Where bars start, if they show changes from a value."""

    def __add__(self, other: Plot) -> Plot:
        return replace(self, traces=self.traces + other.traces)

    @property
    def colours(self) -> list[str]:
        """Observations beside a model's lines are grey, so that states keep their colours."""
        if self.paired:
            return [COLOURS[k % len(COLOURS)] for k in range(len(self.traces) // 2)] * 2
        lined = any(trace.style in ("line", "dashed") for trace in self.traces)
        grey = ("faint", "dots", "bars") if lined else ("faint",)
        numbers = np.cumsum([trace.style not in grey for trace in self.traces]) - 1
        return [
            GREY if trace.style in grey else COLOURS[k % len(COLOURS)]
            for trace, k in zip(self.traces, numbers)
        ]

    @property
    def keyed(self) -> bool:
        """Whether a legend would tell the traces apart."""
        return 1 < len(self.traces) <= MOST_KEYS and all(trace.name for trace in self.traces)


@dataclass(frozen=True)
class HeatMap:
    x_title: str
    y_title: str
    values: Floats
    walls: Flags
    top: list[str]
    left: list[str]
    places: list[Place]
    lattice: bool = False
    """Whether the cells are squares in space, not pairs of labels."""

    @property
    def limits(self) -> tuple[float, float]:
        finite = self.values[np.isfinite(self.values)]
        return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)


def moments(days: Floats) -> Array:
    return np.asarray(EPOCH + np.rint(days * 86_400).astype("m8[s]"))
