"""Corrections to lookups. The engine's exact search is sound; its inexact ones are not."""

import bisect
import functools
from itertools import pairwise

from xlmarkov.cells.values.cell import Cell, CellError
from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.functions.calls import WorksheetFunction, corrects
from xlmarkov.hosts.engine.library import Library
from xlmarkov.hosts.engine.values import (
    NA,
    OMITTED,
    REF,
    VALUE,
    Value,
    as_rows,
    first_error,
    given,
    part_of,
    require_plain_order,
    shape_of,
)


def _as_range(value: Value) -> Value:
    return value if isinstance(value, Area) else as_rows(value)


def _line(source: Value, k: int, across: bool) -> Value:
    height, width = shape_of(source)
    return part_of(source, *((k, 0, 1, width) if across else (0, k, height, 1)))


def _cell_at(call: WorksheetFunction, line: Value, place: Cell) -> Cell:
    if type(place) is CellError:
        return place
    down, across = (0, int(place) - 1) if shape_of(line)[0] == 1 else (int(place) - 1, 0)
    return call.library.rows(part_of(line, down, across, 1, 1))[0][0]


def _keys(library: Library, line: Value, kind: type) -> tuple[list[Cell], list[int], set[int]]:
    """The cells of one kind, their places, and the directions that they step in."""
    cells = library.cells(line)
    places = [k for k, cell in enumerate(cells) if isinstance(cell, kind)]
    keys = [cells[k].lower() if kind is str else cells[k] for k in places]
    for pair in pairwise(keys if kind is str else []):
        require_plain_order(*pair)
    return keys, places, {1 if a < b else -1 for a, b in pairwise(keys) if a != b}


_keys_of_area = functools.lru_cache(16)(_keys)


@corrects("MATCH")
def _match(call: WorksheetFunction, sought: Cell, line: Value, order: float = 1) -> Cell:
    if type(line) is CellError or sought is None or min(shape_of(line)) > 1:
        return first_error([line]) or NA
    if not order:
        return call.library.call("MATCH", [sought, _as_range(line), 0])
    kind: type = float if isinstance(sought, float) else type(sought)
    find_keys = _keys_of_area if isinstance(line, Area) else _keys
    keys, places, steps = find_keys(call.library, line, kind)
    call.require(steps <= {1 if order > 0 else -1}, "for the nearest among unsorted values")
    sought = sought.lower() if kind is str else sought
    count = bisect.bisect(keys, False, key=lambda key: key > sought if order > 0 else key < sought)
    for neighbour in keys[max(count - 1, 0) : count + 1] if kind is str else []:
        require_plain_order(sought, neighbour)
    return places[count - 1] + 1.0 if count else NA


@corrects("VLOOKUP", "HLOOKUP")
def _table(
    call: WorksheetFunction, sought: Cell, table: Value, k: float, nearest: bool = True
) -> Cell:
    across = call.name == "HLOOKUP"
    if type(table) is CellError:
        return table
    place = _match(call, sought, _line(table, 0, across), nearest)
    if not 1 <= k <= shape_of(table)[not across]:
        return first_error([place]) or (VALUE if k < 1 else REF)
    return _cell_at(call, _line(table, int(k) - 1, across), place)


@corrects("LOOKUP")
def _lookup(call: WorksheetFunction, sought: Cell, keys: Value, results: Value = OMITTED) -> Cell:
    if error := first_error([keys, results]):
        return error
    height, width = shape_of(keys)
    across = width > height
    results = given(results, _line(keys, min(height, width) - 1, across))
    call.require(sorted(shape_of(results)) == [1, max(height, width)], "of unequal ranges")
    return _cell_at(call, results, _match(call, sought, _line(keys, 0, across)))


@corrects("XMATCH")
def _xmatch(
    call: WorksheetFunction, sought: Cell, line: Value, mode: Cell = 0, search: Cell = 1
) -> Cell:
    mode, search = given(mode, 0), given(search, 1)
    call.require(sought not in (None, OMITTED) and abs(search) == 1, "of a blank, or by halving,")
    if type(line) is CellError or min(shape_of(line)) > 1:
        return first_error([line]) or VALUE
    if abs(mode) == 1:
        cells = [cell for cell in call.library.cells(line) if cell is not None]
        numeric = all(isinstance(cell, float) for cell in (sought, *cells))
        call.require(numeric, "for the nearest among more than numbers")
        beyond = [mode * cell for cell in cells if mode * cell >= mode * sought]
        sought, mode = mode * min(beyond, default=mode * sought), 0
    return call.library.call("XMATCH", [sought, _as_range(line), mode, search])


@corrects("XLOOKUP")
def _xlookup(
    call: WorksheetFunction,
    sought: Cell,
    line: Value,
    results: Value,
    absent: Cell = OMITTED,
    *more: Cell,
) -> Value:
    call.require(len(more) <= 2, "with so many arguments")
    across = shape_of(line)[1] > 1
    if shape_of(line)[across] != shape_of(results)[across]:
        return first_error([line, results]) or VALUE
    place = _xmatch(call, sought, line, *more)
    if type(place) is CellError:
        return given(absent, NA) if place == NA else place
    found = _line(results, int(place) - 1, not across)
    return call.library.read(found) if isinstance(found, Area) else found
