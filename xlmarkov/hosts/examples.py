"""The declared examples as sheet formulas, for checking a real spreadsheet program."""

import math
from dataclasses import dataclass

from xlsxwriter.utility import xl_range

from xlmarkov.cells.values.cell import Cell, Rows
from xlmarkov.formulas.catalogue import CATALOGUE
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.hosts.sheets import sheet_result


@dataclass(frozen=True)
class SheetExample:
    """Inputs to put at (row, column), counted from 1, and a formula to put at `anchor`."""

    name: str
    inputs: dict[tuple[int, int], Rows]
    anchor: tuple[int, int]
    formula: str
    expected: Rows

    def matches(self, found: Rows) -> bool:
        """Errors must be given as their text."""
        if list(map(len, found)) != list(map(len, self.expected)):
            return False
        return all(
            _same(a, b) for one, other in zip(found, self.expected) for a, b in zip(one, other)
        )


def _same(found: Cell, expected: Cell) -> bool:
    if isinstance(found, int | float) and isinstance(expected, int | float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)
    return bool((found or "") == expected)


def sheet_examples() -> list[SheetExample]:
    """Each example in rows of its own, so that all fit on one sheet."""
    examples, row = [], 1
    for formula in (each for each in CATALOGUE.values() if each.pure):
        given, inputs = dict(formula.example), {}
        references: dict[object, str] = {}
        for name, cells in formula.example.items():
            if isinstance(cells, list):
                given[name], inputs[row, 1] = Input(name, cells), cells
                corner = (row + len(cells) - 2, len(cells[0]) - 1)
                references[given[name]] = xl_range(row - 1, 0, *corner)
                row += len(cells) + 1
        text = Call(formula.name, **given).text(references.get)
        expected = sheet_result(formula.name, formula.positional(formula.example))
        examples.append(SheetExample(formula.name, inputs, (row, 1), f"={text}", expected))
        row += len(expected) + 1
    return examples
