"""A formula's `data`, with the arguments that say how to read it."""

from dataclasses import dataclass, field
from typing import Literal

from xlmarkov.cells.block import Range

type Layout = Literal["records", "rows", "columns", "pairs", "paths", "counts"]

type Weighting = Literal["size", "frequency"]


@dataclass(frozen=True)
class Source:
    data: Range
    ids: Range = None
    times: Range = None
    states: Range = None
    layout: Layout | None = None
    beside: dict[str, Range] = field(default_factory=dict)
    """More columns that go with the data row for row, such as weights, by argument."""
    weighting: Weighting | None = None

    @property
    def companions(self) -> dict[str, Range]:
        """The row-for-row arguments that were given."""
        named = {"ids": self.ids, "times": self.times} | self.beside
        return {name: column for name, column in named.items() if column is not None}
