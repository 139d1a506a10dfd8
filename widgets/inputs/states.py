"""Edits to a table that has the same states along the top and down the side."""

from dataclasses import dataclass

from xlmarkov.cells.block import Block
from xlmarkov.cells.layouts import table_in
from xlmarkov.cells.models.blocks import is_model
from xlmarkov.cells.values.cell import Cell, Rows
from xlmarkov.cells.values.labels import STEP
from xlmarkov.cells.values.words import hints_total
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class GridLayout:
    """The heading row and the label column, and the rows and columns of the body."""

    head: int
    side: int
    rows: list[int]
    columns: list[int]
    model: bool

    @classmethod
    def of(cls, block: Block) -> GridLayout | None:
        sheet = table_in(block)
        if sheet is None or not sheet.top or not sheet.left or STEP in str(sheet.left[0]):
            return None
        if sheet.block.transposed:
            sheet = sheet.flipped()
        rows, columns, cells = sheet.rows.tolist(), sheet.columns.tolist(), block.values
        heads = [k for k in range(rows[0]) if cells[k, columns].tolist() == sheet.top]
        sides = [k for k in range(columns[0]) if cells[rows, k].tolist() == sheet.left]
        return (
            cls(heads[-1], sides[-1], rows, columns, is_model(sheet)) if heads and sides else None
        )

    def top(self, cells: Rows) -> list[Cell]:
        return [cells[self.head][k] for k in self.columns]

    def left(self, cells: Rows) -> list[Cell]:
        return [cells[k][self.side] for k in self.rows]

    def clash(self, cells: Rows) -> bool:
        """Whether a label is repeated or blank on both edges."""
        return all(None in e or len({*e}) < len(e) for e in (self.top(cells), self.left(cells)))

    def twin(self, cells: Rows, row: int, column: int) -> tuple[int, int] | None:
        """Where the other edge has the label in this cell."""
        top, left = self.top(cells), self.left(cells)
        if row == self.head and column in self.columns:
            found = _matching(top, left, self.columns.index(column))
            return None if found is None else (self.rows[found], self.side)
        if column == self.side and row in self.rows:
            found = _matching(left, top, self.rows.index(row))
            return None if found is None else (self.head, self.columns[found])
        return None

    def totals(self, cells: Rows) -> tuple[list[int], list[int]]:
        """The rows and the columns that the reader leaves out as totals."""
        rows = range(self.rows[-1] + 1, len(cells))
        columns = range(self.columns[-1] + 1, len(cells[0]))
        return (
            [k for k in rows if hints_total(cells[k][self.side])],
            [k for k in columns if hints_total(cells[self.head][k])],
        )

    def with_state(self, cells: Rows, stays: bool) -> Rows:
        """A state that nothing enters. Among chances it `stays`; among counts it has no moves."""
        top, left = self.top(cells), self.left(cells)
        name: Cell = next(f"S{k}" for k in range(len(left) + 1, 10**6) if f"S{k}" not in top + left)
        if all(type(label) is int for label in top + left):
            name = max(top + left) + 1
        # In a model block, the parameters come after the states. A new state copies the last's.
        at = 1 + max(k for k, label in zip(self.columns, top) if label in left or not self.model)
        last, totals = self.rows[-1], self.totals(cells)
        filler = dict.fromkeys(self.rows + totals[0], 0) | {self.head: name}
        rows = [[*row[:at], filler.get(k), *row[at:]] for k, row in enumerate(cells)]
        own = [0 if self.side < k < at else cell for k, cell in enumerate(rows[last])]
        own[self.side], own[at] = name, 0
        if stays:
            own[at] = 100 if sum(_numbers(rows[last][self.side + 1 : at])) > 50 else 1
        for k in totals[1]:
            own[k + 1] = own[at]
        return [*rows[: last + 1], own, *rows[last + 1 :]]

    def without_state(self, cells: Rows, row: int, column: int) -> Rows:
        """The state of the chosen row, or of the chosen heading. Totals would no longer hold."""
        if row in self.rows:
            label = cells[row][self.side]
        elif column in self.columns:
            label = cells[self.head][column]
        else:
            raise InputError("Click a cell in the state's row first.")
        rows, columns = self.totals(cells)
        rows += [k for k in self.rows if cells[k][self.side] == label]
        columns += [k for k in self.columns if cells[self.head][k] == label]
        kept = [k for k in range(len(cells[0])) if k not in columns]
        return [[line[k] for k in kept] for at, line in enumerate(cells) if at not in rows]


def _matching(own: list[Cell], other: list[Cell], place: int) -> int | None:
    if other[place : place + 1] == [own[place]]:
        return place
    return other.index(own[place]) if own[place] in other else None


def _numbers(cells: list[Cell]) -> list[float]:
    return [cell for cell in cells if isinstance(cell, int | float)]
