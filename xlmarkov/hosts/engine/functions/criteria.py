"""Corrections to COUNTIF, SUMIFS and their like."""

import functools
import re

from xlmarkov.cells.values.cell import ERROR_NUMBERS, Cell, CellError
from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.functions.calls import WorksheetFunction, corrects
from xlmarkov.hosts.engine.values import NUMBER, VALUE, Value, first_error, to_number


@corrects("COUNTIF", "COUNTIFS")
def _count(call: WorksheetFunction, area: Value, criterion: Cell, *more: Value) -> Cell:
    return _aggregate(call, call.name, None, [area, criterion, *more])


@corrects("SUMIF", "AVERAGEIF")
def _one_test(call: WorksheetFunction, area: Value, criterion: Cell, values: Value = None) -> Cell:
    values = values if isinstance(values, Area) else area
    return _aggregate(call, f"{call.name}S", values, [area, criterion])


@corrects("SUMIFS", "AVERAGEIFS", "MAXIFS", "MINIFS")
def _many_tests(
    call: WorksheetFunction, values: Value, area: Value, criterion: Cell, *more: Value
) -> Cell:
    return _aggregate(call, call.name, values, [area, criterion, *more])


def _aggregate(call: WorksheetFunction, name: str, values: Value, pairs: list[Value]) -> Cell:
    library, before = call.library, [] if values is None else [values]
    areas = [*before, *pairs[::2]]
    if error := first_error(areas):
        return error
    call.require(len(pairs) % 2 == 0 and all(isinstance(a, Area) for a in areas), "of arrays")
    if len({area.shape for area in areas}) > 1:
        return VALUE
    tests = [(area, _criterion(call, area, test)) for area, test in zip(pairs[::2], pairs[1::2])]

    @functools.lru_cache(None, typed=True)
    def passes(cell: Cell, k: int) -> bool:
        return bool(library.call("COUNTIF", [[[cell]], tests[k][1]]))

    def chosen() -> list[bool]:
        rows = zip(*(library.cells(area) for area, _ in tests))
        return [all(map(passes, row, range(len(tests)))) for row in rows]

    # The engine leaves out the blank rows at the foot of a sheet, and passes over error values.
    if name == "COUNTIFS" and all(passes(None, k) for k in range(len(tests))):
        return float(sum(chosen()))
    if before and type(library.call("SUM", before)) is CellError:
        cells = [cell for cell, keep in zip(library.cells(values), chosen()) if keep]
        if error := first_error(cells):
            return error
    return library.call(name, [*before, *(part for test in tests for part in test)])


def _criterion(call: WorksheetFunction, area: Area, criterion: Cell) -> Cell:
    """With any percentage or date in it written as a plain number."""

    def count(test: Cell) -> Cell:
        return call.library.call("COUNTIF", [area, test])

    sign, operand = "", criterion
    if type(criterion) is str:
        operand = re.sub("^(<>|[<>]?=?)", "", criterion)
        sign = criterion.removesuffix(operand)
    call.require(str(operand).upper() not in ERROR_NUMBERS, "with an error as its criterion")
    if type(operand) is not str:
        return criterion
    is_plain = NUMBER.fullmatch(operand.strip())
    if not is_plain and sign in ("", "=", "<>") and not call.library.call("COUNT", [area]):
        # Among text alone, 18-24 or 2024-01-31 is a label. The * stops the engine reading a date.
        dated = re.fullmatch(r"\d[^*?~]*", operand) and not count(f"{operand}?*")
        return f"{criterion}*" if dated else criterion
    if type(number := to_number(operand)) is not float:
        return criterion
    if sign == "<>" or not is_plain:
        as_text = count(number) - count(repr(number)) if is_plain else count(f"{operand}*")
        call.require(not as_text, "of numbers or dates that are stored as text")
    # Given as a number, it also matches the text "3", as in Excel.
    return number if sign in ("", "=") else f"{sign}{number!r}"
