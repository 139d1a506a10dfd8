"""A table as found in a range: its body and its edges."""

from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.cells.block import Block
from xlmarkov.cells.values.cell import Cell, Kind, quoted
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, first
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class Sheet:
    """A table's body, as positions in a block, and its edges. A bare table has no edges."""

    block: Block
    rows: Ints
    columns: Ints
    left: list[Cell] | None = None
    top: list[Cell] | None = None
    corner: Cell = None
    listed: int = 0
    """How many rows it had, if it was given as a list of transitions: from, to, value."""

    @property
    def bare(self) -> bool:
        return self.top is None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def has_text(self) -> bool:
        return not self.block.numeric and bool((self.pick(self.block.kinds) == Kind.TEXT).any())

    def pick(self, whole: Array) -> Array:
        """The body's part of an array that has the block's shape."""
        return whole if whole.shape == self.shape else whole[np.ix_(self.rows, self.columns)]

    def error(self, problem: str) -> InputError:
        return self.block.error(problem)

    def index(self, flags: Flags) -> int:
        """Where the first flagged entry is in the block."""
        row, column = divmod(first(flags), len(self.columns))
        return int(self.rows[row] * self.block.shape[1] + self.columns[column])

    def refuse(self, bad: Flags, problem: str) -> None:
        if bad.any():
            index = self.index(bad)
            raise self.block.error(f"{quoted(self.block.values.flat[index])} {problem}", index)

    def numbers(self, blank: float = 0.0, undefined: bool = False) -> Floats:
        """The entries. #N/A is NaN if `undefined`, and is otherwise refused."""
        kinds, numbers = self.pick(self.block.kinds), self.pick(self.block.loose_numbers)
        if not kinds.any():
            return numbers
        if (bad := kinds > (Kind.UNDEFINED if undefined else Kind.BLANK)).any():
            raise self.block.not_a_number(self.index(bad))
        return np.where(kinds == Kind.BLANK, blank, numbers)

    def keeping(self, rows: Flags | None = None, columns: Flags | None = None) -> Sheet:
        sheet = self
        if rows is not None:
            left = self.left and [label for label, kept in zip(self.left, rows) if kept]
            sheet = replace(sheet, rows=self.rows[rows], left=left)
        if columns is not None:
            top = self.top and [label for label, kept in zip(self.top, columns) if kept]
            sheet = replace(sheet, columns=self.columns[columns], top=top)
        return sheet

    def flipped(self) -> Sheet:
        return Sheet(
            self.block.flipped(), self.columns, self.rows, self.top, self.left, self.corner
        )
