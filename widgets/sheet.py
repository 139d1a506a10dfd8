"""The cells behind a grid, and the edits that can be made to them and undone."""

from collections import deque

from xlmarkov import limits
from xlmarkov.cells.values.cell import Rows

_UNDO_STEPS = 200


class Sheet:
    """Rows are never changed in place, so earlier versions can share them."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._earlier: deque[Rows] = deque(maxlen=_UNDO_STEPS)
        self._later: list[Rows] = []

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def replace(self, rows: Rows) -> None:
        rows = rows if rows and rows[0] else [[None]]
        if rows != self.rows:
            self._earlier.append(self.rows)
            self.rows, self._later = rows, []

    def undo(self) -> None:
        if self._earlier:
            self._later.append(self.rows)
            self.rows = self._earlier.pop()

    def redo(self) -> None:
        if self._later:
            self._earlier.append(self.rows)
            self.rows = self._later.pop()

    def put(self, top: int, left: int, block: Rows) -> None:
        """Write a block, growing the sheet if it does not fit."""
        width, height = max(self.width, left + len(block[0])), max(len(self.rows), top + len(block))
        limits.require_cells("paste", 20 * width * height)
        rows = [
            row if len(row) == width else [*row, *[None] * (width - len(row))] for row in self.rows
        ]
        rows += [[None] * width] * (height - len(rows))
        for k, cells in enumerate(block, top):
            rows[k] = [*rows[k][:left], *cells, *rows[k][left + len(cells) :]]
        self.replace(rows)

    def insert_row(self, after: int) -> None:
        self.replace([*self.rows[: after + 1], [None] * self.width, *self.rows[after + 1 :]])

    def remove_row(self, row: int) -> None:
        self.replace(self.rows[:row] + self.rows[row + 1 :])

    def add_state(self) -> None:
        """A new row, and a column of the same name after the last state's."""
        states = [row[0] for row in self.rows[1:]]
        name = next(f"S{k}" for k in range(len(states) + 1, 10**6) if f"S{k}" not in states)
        at = 1 + max(
            (k for k, label in enumerate(self.rows[0]) if k and label in states), default=0
        )
        rows = [[*row[:at], 0 if k else name, *row[at:]] for k, row in enumerate(self.rows)]
        own = [1 if k == at else 0 if k < at else cell for k, cell in enumerate(rows[-1])]
        self.replace([*rows, [name, *own[1:]]])

    def remove_state(self, row: int, column: int) -> None:
        """The state of the chosen row, or of the chosen heading; from the corner, the last."""
        label = self.rows[row][0] if row else self.rows[0][column] if column else self.rows[-1][0]
        kept = [k for k, heading in enumerate(self.rows[0]) if not k or heading != label]
        lines = [line for k, line in enumerate(self.rows) if not k or line[0] != label]
        self.replace([[line[k] for k in kept] for line in lines])
