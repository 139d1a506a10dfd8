"""Formulas as trees, which can be both computed and written as a sheet would show them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xlmarkov.cells.table import Table
from xlmarkov.cells.values.cell import Cell, Rows, spelled
from xlmarkov.formulas.catalogue import lookup


class Input:
    """Cells that the user may edit. A function gives cells that suit other results, on demand."""

    def __init__(self, name: str, cells: Rows | Callable[[], Rows]) -> None:
        self.name, self._cells = name, cells

    @cached_property
    def cells(self) -> Rows:
        return self._cells() if callable(self._cells) else self._cells

    @property
    def value(self) -> Rows:
        return self.cells


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows and columns of an input or a result."""

    whole: "Input | Call"
    rows: slice
    columns: slice

    @property
    def cells(self) -> Rows:
        return [row[self.columns] for row in self.whole.cells[self.rows]]

    @property
    def value(self) -> Rows:
        return self.cells


def column_of(whole: "Input | Call", column: int, first_row: int = 0) -> Part:
    return Part(whole, slice(first_row, None), slice(column, column + 1))


class Call:
    """One formula with its arguments: inputs, other calls or plain values."""

    def __init__(self, name: str, /, *ordered: Any, **named: Any) -> None:
        self.formula = lookup(name)
        names = (argument.name for argument in self.formula.arguments)
        self.arguments = self.formula.positional(dict(zip(names, ordered)) | named)

    @property
    def values(self) -> list[Any]:
        """The arguments. Beside columns that have their headings, a result needs its own."""
        beside = any(isinstance(argument, Part) for argument in self.arguments)
        return [
            (a.cells if beside else a.value) if isinstance(a, Input | Part | Call) else a
            for a in self.arguments
        ]

    @cached_property
    def value(self) -> Table | float:
        return self.formula(*self.values)

    @property
    def table(self) -> Table:
        return self.value if isinstance(self.value, Table) else Table(np.array([self.value]))

    @cached_property
    def cells(self) -> Rows:
        return self.table.cells

    def text(self, reference: "Callable[[Input | Part | Call], str | None]") -> str:
        """The formula without its equals sign. A call with no reference is written out in place."""

        def written(argument: Any) -> str:
            if isinstance(argument, Input | Part | Call) and (place := reference(argument)):
                return place
            return argument.text(reference) if isinstance(argument, Call) else literal(argument)

        return f"{self.formula.name}({', '.join(map(written, self.arguments))})"


def literal(value: Cell) -> str:
    """A value as it is typed inside a formula."""
    if isinstance(value, list):
        return (
            "{" + ";".join(",".join(literal(cell) or '""' for cell in row) for row in value) + "}"
        )
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else spelled(value)
