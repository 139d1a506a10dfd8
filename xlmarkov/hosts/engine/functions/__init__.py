"""Applies a worksheet function: the engine's own, or a correction where that is wrong or absent."""

import inspect
from collections.abc import Callable, Sequence

from xlmarkov.cells.values.cell import Cell
from xlmarkov.hosts.engine.functions import arrays, criteria, lookups, numbers, text  # noqa: F401
from xlmarkov.hosts.engine.functions.calls import CORRECTIONS, WorksheetFunction
from xlmarkov.hosts.engine.functions.signatures import DEFAULT_WHEN_SKIPPED, VOLATILE, kinds
from xlmarkov.hosts.engine.library import Library
from xlmarkov.hosts.engine.values import (
    OMITTED,
    Doubt,
    Value,
    each,
    first_error,
    to_logical,
    to_number,
    to_text,
    to_whole,
)

_CONVERSIONS: dict[str, Callable[[Cell], Cell]] = {
    "n": to_number, "i": to_whole, "t": to_text, "b": to_logical,
}  # fmt: skip
_PARAMETERS = {name: inspect.signature(function) for name, function in CORRECTIONS.items()}


def apply(library: Library, name: str, arguments: Sequence[Value]) -> Value:
    """The function's result, cell by cell where an array stands in place of one value."""
    letters, call, ready = (
        kinds(name, len(arguments)),
        WorksheetFunction(library, name),
        list(arguments),
    )
    single = [k for k, letter in enumerate(letters) if letter not in "ra"]
    known: dict[object, Cell] = {}
    try:
        if name in _PARAMETERS:
            _PARAMETERS[name].bind(call, *arguments)
    except TypeError:
        raise Doubt(f"xlmarkov calc has no {name} with {len(arguments)} arguments.") from None
    if name in CORRECTIONS:
        ranges = [value for k, value in enumerate(arguments) if k not in single]
        call.require(OMITTED not in ranges, "with a skipped range")

    def one(*cells: Cell) -> Value:
        for k, cell in zip(single, cells):
            convert = _CONVERSIONS.get(letters[k])
            ready[k] = convert(cell) if convert and cell is not OMITTED else cell
        if error := first_error([ready[k] for k in single if letters[k] != "e"]):
            return error
        if name not in CORRECTIONS:
            return call(*ready)
        for k in single:
            if ready[k] is OMITTED and name not in DEFAULT_WHEN_SKIPPED:
                ready[k] = _CONVERSIONS.get(letters[k], lambda blank: blank)(None)
        return CORRECTIONS[name](call, *ready)

    def element(*cells: Cell) -> Cell:
        key = (*cells, *map(type, cells))  # TRUE equals 1 in Python.
        if key not in known or name in VOLATILE:
            known[key] = one(*cells)
        if type(known[key]) is list:
            raise Doubt(f"{name} would give an array of arrays.")
        return known[key]

    values = [arguments[k] for k in single]
    return each(element if list in map(type, values) else one, values)
