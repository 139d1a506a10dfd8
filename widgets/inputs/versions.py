"""The versions of a grid's cells, and the edits that lead from one to the next."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from xlmarkov import limits
from xlmarkov.cells.values.cell import Rows

EXAMPLE = "example"
_UNDO_STEPS = 200


@dataclass(frozen=True, eq=False)
class Version:
    """Rows are never changed in place, so versions can share them."""

    rows: Rows
    mark: str = ""
    """What the cells are, if they are not the user's own: an example, say."""
    typed: frozenset[tuple[int, int]] = frozenset()
    """The cells of an example that the user has written over."""
    lineage: object = None
    """The same for all the versions between one whole new table and the next."""
    reshaping: Callable[[Rows], Rows] | None = None
    """The change of rows or columns that made it, which another grid may have to follow."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    def having(self, rows: Rows) -> Version:
        return replace(self, rows=rows, reshaping=None)

    def edited(self, rows: Rows, written: set[tuple[int, int]]) -> Version:
        """An example stays one until half of it is written over."""
        height, width = self.shape
        typed = self.typed | written if self.mark == EXAMPLE else frozenset()
        covered = sum(row < height and column < width for row, column in typed)
        mark = EXAMPLE if self.mark == EXAMPLE and 2 * covered < height * width else ""
        return replace(
            self, rows=rows, mark=mark, typed=typed if mark else frozenset(), reshaping=None
        )


def fresh(rows: Rows, mark: str = "") -> Version:
    return Version(rows if rows and rows[0] else [[None]], mark, lineage=object())


class UndoHistory:
    def __init__(self, version: Version) -> None:
        self.now = version
        self._earlier: deque[Version] = deque(maxlen=_UNDO_STEPS)
        self._later: list[Version] = []

    def add(self, version: Version) -> None:
        if (version.rows, version.mark) != (self.now.rows, self.now.mark):
            self._earlier.append(self.now)
            self.now, self._later = version, []

    def mark(self, mark: str) -> None:
        """No step to undo."""
        self.now = replace(self.now, mark=mark)

    def undo(self) -> None:
        if self._earlier:
            self._later.append(self.now)
            self.now = self._earlier.pop()

    def redo(self) -> None:
        if self._later:
            self._earlier.append(self.now)
            self.now = self._later.pop()


def resized(rows: Rows, height: int, width: int) -> Rows:
    limits.require("grid", height * width, limits.RECORDS, "cells", "Ask for less.")
    kept = [
        row if len(row) == width else [*row[:width], *[None] * (width - len(row))]
        for row in rows[:height]
    ]
    return kept + [[None] * width] * (height - len(kept))


def with_block(rows: Rows, top: int, left: int, block: Rows) -> Rows:
    """The table grows if the block does not fit."""
    height, width = max(len(rows), top + len(block)), max(len(rows[0]), left + len(block[0]))
    rows = resized(rows, height, width)
    for k, cells in enumerate(block, top):
        rows[k] = [*rows[k][:left], *cells, *rows[k][left + len(cells) :]]
    return rows


def with_row(rows: Rows, after: int) -> Rows:
    return [*rows[: after + 1], [None] * len(rows[0]), *rows[after + 1 :]]


def with_column(rows: Rows, after: int) -> Rows:
    return [[*row[: after + 1], None, *row[after + 1 :]] for row in rows]


def without_rows(rows: Rows, first: int, last: int) -> Rows:
    return rows[:first] + rows[last + 1 :] or [[None] * len(rows[0])]


def without_columns(rows: Rows, first: int, last: int) -> Rows:
    return [row[:first] + row[last + 1 :] or [None] for row in rows]
