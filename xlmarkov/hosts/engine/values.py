"""Values as Excel converts, compares and combines them."""

import datetime
import math
import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from xlmarkov import limits
from xlmarkov.cells.values.cell import NOT_AVAILABLE, Cell, CellError, Rows, quoted, spelled
from xlmarkov.cells.values.dates import EPOCH
from xlmarkov.hosts.engine.areas import Area

type Value = Any
"""A cell's value, the rows of an array, or an `Area`."""

NA, VALUE, NUM = CellError(NOT_AVAILABLE), CellError("#VALUE!"), CellError("#NUM!")
DIV, REF, SPILL = CellError("#DIV/0!"), CellError("#REF!"), CellError("#SPILL!")
CALC = CellError("#CALC!")
LONGEST_TEXT = 32_767
OMITTED = object()

NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(%?)", re.IGNORECASE | re.ASCII)
_DATE_WORDS = re.compile(
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|\d *[ap]m?\b|\de", re.IGNORECASE
)


class Doubt(Exception):
    """Excel may answer otherwise. Unlike an error value, IFERROR cannot hide it."""


class BlankZero(float):
    """A blank cell that an array IF chose. Sums take it for 0, but Excel may keep it blank."""


def sure(cell: Cell) -> Cell:
    if type(cell) is BlankZero:
        raise Doubt('Excel may read a blank that IF chose as 0. Write IF(range="","",range).')
    return cell


def given(value: Value, default: Value) -> Value:
    return default if value is OMITTED else value


def fifteen_digits(number: float) -> float:
    return float(f"{number:.15g}")


def as_rows(value: Value) -> Rows:
    return value if type(value) is list else [[value]]


def simplest(rows: Rows) -> Value:
    return rows[0][0] if len(rows) == 1 == len(rows[0]) else rows


def shape_of(value: Value) -> tuple[int, int]:
    return value.shape if isinstance(value, Area) else (len(rows := as_rows(value)), len(rows[0]))


def part_of(value: Value, down: int, across: int, height: int, width: int) -> Value:
    if isinstance(value, Area):
        return value.part(down, across, height, width)
    return simplest([row[across : across + width] for row in as_rows(value)[down : down + height]])


def require_size(height: int, width: int) -> None:
    if height * width > limits.LISTED_CELLS:
        raise Doubt(f"it needs an array of {height * width:,} cells. Use a smaller range.")


def fitted(rows: Rows, height: int, width: int) -> Rows:
    """The array at another size: one row or column repeats, and more are cut or end in #N/A."""
    require_size(height, width)
    if (have := len(rows[0])) != width:
        rows = [row * width if have == 1 else (row + [NA] * width)[:width] for row in rows]
    return (
        rows * height if len(rows) == 1 else rows[:height] + [[NA] * width] * (height - len(rows))
    )


def each(function: Callable[..., Cell], values: Sequence[Value]) -> Value:
    """The function of single values, taken cell by cell over any arrays among them."""
    if list not in map(type, values):
        return function(*values)
    arrays = list(map(as_rows, values))
    height, width = max(map(len, arrays)), max(len(rows[0]) for rows in arrays)
    return [
        list(map(function, *row)) for row in zip(*(fitted(rows, height, width) for rows in arrays))
    ]


def first_error(cells: Sequence[Cell]) -> CellError | None:
    return next((cell for cell in cells if type(cell) is CellError), None)


def to_number(cell: Cell) -> Cell:
    if type(cell) is not str:
        return cell if type(cell) in (float, CellError) else float(cell or 0)
    text = cell.strip(" ")
    if plain := NUMBER.fullmatch(text):
        number = float(plain[1]) / (100 if plain[2] else 1)
        return number if math.isfinite(number) else VALUE
    if re.fullmatch(r"(19[1-9]|2\d\d)\d-\d\d-\d\d", text, re.ASCII):
        try:
            return float((datetime.date.fromisoformat(text) - EPOCH.date()).days)
        except ValueError:
            return VALUE
    if re.search(r"\d", text) and not re.search(r"[^\W\d]", _DATE_WORDS.sub("", text)):
        raise Doubt(f"the number that {quoted(cell)} spells depends on Excel's region.")
    return VALUE


def to_whole(cell: Cell) -> Cell:
    number = to_number(cell)
    return number if type(number) is CellError else float(int(number))


def to_text(cell: Cell) -> Cell:
    if not isinstance(sure(cell), float):
        return cell if type(cell) is CellError else "" if cell is None else spelled(cell)
    text = format(Decimal(f"{cell + 0.0:.15g}"), "f")
    if len(text.lstrip("-")) > 20 or not (cell == 0 or 1e-9 <= abs(cell) < 1e15):
        raise Doubt(f"Excel's text for the number {cell:g} is not known here.")
    return text


def to_logical(cell: Cell) -> Cell:
    if type(cell) is str:
        return {"true": True, "false": False}.get(cell.lower(), VALUE)
    return cell if type(cell) is CellError else bool(cell)


def _arithmetic(function: Callable[[float, float], Cell]) -> Callable[[Cell, Cell], Cell]:
    def calculate(left: Cell, right: Cell) -> Cell:
        if type(left) is not float or type(right) is not float:
            left, right = to_number(left), to_number(right)
            if error := first_error((left, right)):
                return error
        try:
            result = function(left, right)
        except ZeroDivisionError:
            return DIV
        except OverflowError:
            return NUM
        return result + 0.0 if type(result) is float and math.isfinite(result) else NUM

    return calculate


def _power(base: float, exponent: float) -> Cell:
    if base < 0 and exponent % 1 and math.isclose(1 / exponent % 2, 1):
        raise Doubt("spreadsheets disagree on the root of a negative number.")
    return NUM if base == 0 == exponent else base**exponent


def _last_sum(left: float, right: float) -> float:
    return 0.0 if abs(left + right) < 2**-50 * abs(left) else left + right


def _joined(left: Cell, right: Cell) -> Cell:
    text = first_error((left, right)) or to_text(left) + to_text(right)
    return VALUE if type(text) is str and len(text) > LONGEST_TEXT else text


def _rank(cell: Cell, other: Cell) -> tuple[int, Cell]:
    """Numbers, to 15 digits, come before text, and that before logicals. Blanks suit any kind."""
    if cell is None:
        cell = 0.0 if other is None else type(other)()
    if isinstance(cell, float):
        if type(other) is str:
            sure(cell)
        return 0, fifteen_digits(cell)
    return (1, cell.lower()) if type(cell) is str else (2, cell)


def _comparison(test: Callable[[Any, Any], bool]) -> Callable[[Cell, Cell], Cell]:
    def compare(left: Cell, right: Cell) -> Cell:
        if error := first_error((left, right)):
            return error
        if type(left) is str is type(right) and test not in (operator.eq, operator.ne):
            require_plain_order(left, right)
        return test(_rank(left, right), _rank(right, left))

    return compare


def require_plain_order(left: str, right: str) -> None:
    """Excel orders accents and punctuation by the rules of a language, not by their codes."""
    deciding = next((a + b for a, b in zip(left.lower(), right.lower()) if a != b), "")
    if not re.fullmatch("[a-z0-9 ]*", deciding):
        raise Doubt(f"the order of {quoted(left)} and {quoted(right)} depends on Excel's region.")


OPERATORS = {
    "+": _arithmetic(operator.add), "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul), "/": _arithmetic(operator.truediv),
    "^": _arithmetic(_power), "&": _joined,
    "=": _comparison(operator.eq), "<>": _comparison(operator.ne),
    "<": _comparison(operator.lt), "<=": _comparison(operator.le),
    ">": _comparison(operator.gt), ">=": _comparison(operator.ge),
}  # fmt: skip
# As a formula's last step, Excel rounds what all but cancels to 0: so 1-0.9-0.1 is not negative.
LAST_OPERATORS = OPERATORS | {
    "+": _arithmetic(_last_sum),
    "-": _arithmetic(lambda left, right: _last_sum(left, -right)),
}
