"""Corrections to the engine's arithmetic and logic."""

import math
import random

from xlmarkov.cells.values.cell import Cell, CellError
from xlmarkov.hosts.engine.functions.calls import WorksheetFunction, corrects
from xlmarkov.hosts.engine.values import NA, NUM, OPERATORS, Value, fifteen_digits, to_logical


@corrects("POWER")
def _power(call: WorksheetFunction, base: float, exponent: float) -> Cell:
    return OPERATORS["^"](base, exponent)


@corrects("INT")
def _int(call: WorksheetFunction, number: float) -> float:
    """4.35*100 falls just short of 435."""
    return float(math.floor(fifteen_digits(number) if number % 1 else number))


@corrects("DATE", "ISEVEN", "ISODD", "QUOTIENT")
def _truncating(call: WorksheetFunction, *numbers: float) -> Cell:
    divides = call.name == "QUOTIENT" and len(numbers) == 2 and numbers[1]
    for number in [numbers[0] / numbers[1]] if divides else numbers:
        settled = not math.isfinite(number) or int(number) == int(fifteen_digits(number))
        call.require(settled, "of a number just short of a whole one")
    return call(*numbers)


@corrects("CEILING", "FLOOR", "CEILING.MATH", "FLOOR.MATH")
def _to_multiple(call: WorksheetFunction, number: float, step: float = 1, *more: float) -> Cell:
    call.require(step > 0 or (step < 0 and number < 0), "with such a step")
    return number if fifteen_digits(number / step) % 1 == 0 else call(number, step, *more)


@corrects("MOD")
def _mod(call: WorksheetFunction, number: float, divisor: float) -> Cell:
    result = call(number, divisor)
    nearly_whole = type(result) is float and math.isclose(result, divisor, rel_tol=1e-12)
    call.require(not nearly_whole, "of a near multiple of a fraction")
    return result


@corrects("CHISQ.INV", "CHISQ.INV.RT")
def _chi_square(call: WorksheetFunction, chance: float, freedom: float) -> Cell:
    return 0.0 if chance == (call.name != "CHISQ.INV") and freedom >= 1 else call(chance, freedom)


@corrects("TIME")
def _time(call: WorksheetFunction, *parts: float) -> Cell:
    call.require(all(part >= 0 for part in parts), "with a negative part")
    return call(*parts)


# The engine seeds its draws by the cell, and every call is made from the same one.
@corrects("RAND")
def _rand(call: WorksheetFunction) -> float:
    return random.random()


@corrects("RANDBETWEEN")
def _randbetween(call: WorksheetFunction, low: float, high: float) -> Cell:
    first, last = math.ceil(low), math.floor(high)
    return float(random.randint(first, max(first, last))) if low <= high else NUM


@corrects("COUNT")
def _count(call: WorksheetFunction, *values: Value) -> Cell:
    return call(*("" if type(value) is CellError else value for value in values))


@corrects("IFS")
def _ifs(call: WorksheetFunction, *cells: Cell) -> Cell:
    for test, result in zip(map(to_logical, cells[::2]), cells[1::2]):
        if test:
            return result if test is True else test
    return NA


@corrects("SWITCH")
def _switch(call: WorksheetFunction, subject: Cell, *cells: Cell) -> Cell:
    pairs = [(OPERATORS["="](subject, case), then) for case, then in zip(cells[::2], cells[1::2])]
    pairs += [(True, cells[-1])] if len(cells) % 2 else []
    return _ifs(call, *(cell for pair in pairs for cell in pair))
