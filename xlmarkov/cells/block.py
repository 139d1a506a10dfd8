"""A rectangle of cells given as one argument, from a sheet, a list, NumPy or pandas."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import frames
from xlmarkov.cells.results.result import Stacked, Table
from xlmarkov.cells.values.cell import (
    COM_ERROR_BASE,
    Cell,
    Kind,
    as_label,
    comma_style,
    error_text,
    interpret,
    parse_number,
    quoted,
    tidy,
)
from xlmarkov.cells.values.words import MISSING
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, first, floats, objects
from xlmarkov.errors import InputError

type Range = object
"""A value, a list, a list of rows, a dict, a NumPy array, a pandas object or a `Table`."""

type Places = range | Ints
type Choice = slice | Ints

_FORMULA_MESSAGE = re.compile(r"[A-Z]+(?:_[A-Z]+)+: ")
_ROW_TYPES = (list, tuple, range, np.ndarray)


class InnerError(InputError):
    """An inner formula's failure, passed on as it is."""


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    values: Array
    top: list[Cell] | None = None
    left: list[Cell] | None = None
    corner: Cell = None
    typed: bool = False
    """From an array or pandas: NaN is blank, and no value is a heading."""
    places: tuple[Places, Places] | None = None
    """Where each row and column stands in what the user gave, counted from 0, for messages."""
    transposed: bool = False
    frame: Any = None
    """The pandas object that holds the same cells, with its index and column types."""
    sheet: Block | None = None
    """All the columns of the file that these were picked from."""
    result: bool = False
    """From another formula, so with no totals among its lines."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind in "biuf"

    @property
    def kinds(self) -> Array:
        return self._interpreted[0]

    @cached_property
    def _interpreted(self) -> tuple[Array, Floats]:
        if self.values.dtype.kind == "M":
            kinds = np.where(np.isnat(self.values), Kind.BLANK, Kind.DATE).astype(np.int8)
            return kinds, np.full(self.shape, np.nan)
        if self.numeric:
            numbers = floats(self.values)
            kinds = np.zeros(self.shape, np.int8)
        else:
            kinds, numbers = _interpret_objects(self.values)
        finite = np.isfinite(numbers)
        if not finite.all():
            kinds[~finite & (kinds == Kind.NUMBER)] = Kind.UNDEFINED
            kinds[np.isinf(numbers)] = Kind.ERROR
            if self.typed:
                kinds[kinds == Kind.UNDEFINED] = Kind.BLANK
        return kinds, numbers

    @property
    def loose_numbers(self) -> Floats:
        """The numbers, with NaN for every other cell."""
        return self._interpreted[1]

    def numbers(self, *, blank: float | None = None, undefined: bool = False) -> Floats:
        """The numbers. Blank and #N/A cells are refused unless allowed here."""
        kinds, numbers = self._interpreted
        if not kinds.any():
            return numbers
        blanks = kinds == Kind.BLANK
        allowed = (blanks & (blank is not None)) | (undefined and self.undefined)
        if (bad := (kinds != Kind.NUMBER) & ~allowed).any():
            raise self.not_a_number(first(bad))
        return np.where(blanks, np.nan if blank is None else blank, numbers)

    @property
    def undefined(self) -> Flags:
        """The cells that hold #N/A, or a program's word for it."""
        flags, text = self.kinds == Kind.UNDEFINED, self.kinds == Kind.TEXT
        flags[text] = [tidy(str(cell)) in MISSING for cell in self.values[text]]
        return np.asarray(flags)

    @property
    def absent(self) -> Flags:
        """The cells that are blank or #N/A."""
        return np.asarray((self.kinds == Kind.BLANK) | (self.kinds == Kind.UNDEFINED))

    def not_a_number(self, index: int) -> InputError:
        cell, kind = self.values.flat[index], self.kinds.flat[index]
        if kind == Kind.BLANK:
            return self.error("it is blank. Enter a number.", index)
        if kind in (Kind.ERROR, Kind.UNDEFINED):
            return self.error(f"it holds the error {error_text(cell)}. Mend that cell.", index)
        if kind == Kind.TEXT and parse_number(str(cell).strip(), True) is not None:
            problem = (
                "could have a decimal comma or a thousands separator. Use a decimal point."
                if "," in str(cell)
                else "could have a decimal point or a thousands separator. Write it with no "
                "thousands separator; or, in a file, put commas between the columns."
            )
            return self.error(f"{quoted(cell)} {problem}", index)
        return self.error(f"{quoted(cell)} is not a number. Mend or clear that cell.", index)

    def refuse(self, bad: Flags, problem: str) -> None:
        """Raise for the first flagged cell, whose content starts the message."""
        if bad.any():
            raise self.error(f"{quoted(self.values.flat[first(bad)])} {problem}", first(bad))

    def error(self, problem: str, index: int | None = None) -> InputError:
        """An error about this argument, or about the cell at a flat index."""
        where = "" if index is None else f", {self.place(index)}"
        return InputError(f"{self.name}{where}: {problem}")

    @property
    def _places(self) -> tuple[Places, Places]:
        return self.places or (range(self.shape[0]), range(self.shape[1]))

    def row_name(self, row: int) -> str:
        """A row as the user knows it."""
        if self.frame is not None:
            label = self.frame.index[row]
            levels = label if isinstance(label, tuple) else [label]
            return f"index {', '.join(str(as_label(level))[:30] for level in levels)}"
        return f"{'column' if self.transposed else 'row'} {self._places[0][row] + 1}"

    def place(self, index: int) -> str:
        row, column = divmod(index, self.shape[1])
        down, number = self.row_name(row), self._places[1][column] + 1
        if self.shape[1] == 1 and number == 1:
            return down
        if self.frame is not None:
            return f"{down}, column {quoted(self.top[column]) if self.top else number - 1}"
        return f"row {number}, {down}" if self.transposed else f"{down}, column {number}"

    def part(self, rows: Choice, columns: Choice = slice(None)) -> Block:
        # A frame's own columns are quicker to take than the objects made from them.
        fewer = self.frame is not None and len(np.arange(self.shape[1])[columns]) < self.shape[1]
        frame, values = self.frame, self.values[rows][:, slice(0) if fewer else columns]
        if values.shape == self.shape and isinstance(rows, slice) and isinstance(columns, slice):
            return self
        if frame is not None:
            frame = frame.iloc[rows] if frame.ndim == 1 else frame.iloc[rows, columns]
            values = frames.values_of(frame) if fewer else values
        return replace(
            self,
            values=values,
            top=self.top and _chosen(self.top, columns),
            left=self.left and _chosen(self.left, rows),
            places=(_chosen(self._places[0], rows), _chosen(self._places[1], columns)),
            frame=frame,
        )

    def column(self, place: int) -> Block:
        return self if self.shape[1] == 1 else self.part(slice(None), slice(place, place + 1))

    def without(self, columns: Iterable[int]) -> Block:
        kept = np.setdiff1d(np.arange(self.shape[1]), list(columns))
        return self.column(int(kept[0])) if len(kept) == 1 else self.part(slice(None), kept)

    def below(self, rows: int) -> Block:
        """Under its first rows, the last of which is the heading."""
        if not rows:
            return self
        return replace(self.part(slice(rows, None)), top=self.values[rows - 1].tolist())

    def flipped(self) -> Block:
        return replace(
            self,
            values=self.values.T,
            top=self.left,
            left=self.top,
            places=self._places[::-1],
            transposed=not self.transposed,
            frame=None,
        )

    def with_edges(self) -> Block:
        """The same cells as a sheet would hold them, with known labels among the values."""
        if self.top is None and self.left is None:
            return self
        down, across = int(self.top is not None), int(self.left is not None)
        values = np.empty((self.shape[0] + down, self.shape[1] + across), object)
        values[0, 0] = self.corner
        values[down:, across:] = self.values
        if self.top is not None:
            values[0, across:] = objects(self.top)
        if self.left is not None:
            values[down:, 0] = objects(self.left)
        return Block(self.name, values, typed=self.typed)

    def trimmed(self) -> Block:
        """Without the empty rows and columns at its edges."""
        filled = self.kinds != Kind.BLANK
        if not filled.any():
            raise self.error("it is empty. Select the cells that hold the values.")
        if filled.all():
            return self
        rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
        return self.part(slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))


def _chosen(items: Any, choice: Choice) -> Any:
    if isinstance(choice, slice):
        return items[choice]
    if isinstance(items, range):
        return items.start + choice
    return [items[k] for k in choice] if isinstance(items, list) else items[choice]


@dataclass(frozen=True)
class Stack:
    """Several tables given as one argument from Python: steps in time, or named groups."""

    name: str
    layers: list[Block]
    groups: list[Cell] | None = None


def as_range(source: Range, name: str = "data") -> Block | Stack:
    """Any accepted input."""
    if isinstance(source, Block | Stack):
        return source
    layers: Any = None
    groups: list[Cell] | None = None
    if isinstance(source, Stacked):
        layers, groups = source.layers, source.groups
    elif frames.is_pandas(source) and (named := frames.layers_of(source)):
        layers, steps = named.values(), cast(Any, source).index.names[0] == frames.STEP_LEVEL
        groups = None if steps else list(named)
    elif isinstance(source, list | tuple | np.ndarray) and np.iterable(source) and len(source):
        layers = source if _is_table(source[0]) and all(map(_is_table, source)) else None
    if layers is None:
        return _as_block(source, name)
    return Stack(name, [as_block(layer, name) for layer in layers], groups)


def _is_table(source: Range) -> bool:
    if isinstance(source, list | tuple):
        return len(source) > 0 and isinstance(source[0], _ROW_TYPES)
    return getattr(source.values if isinstance(source, Table) else source, "ndim", 0) == 2


def as_block(source: Range, name: str = "data") -> Block:
    """One rectangle of cells. Arrays are not copied."""
    given = as_range(source, name)
    if isinstance(given, Stack):
        raise InputError(f"{given.name}: it holds {len(given.layers)} stacked tables. Give one.")
    return given


def _as_block(source: Any, name: str) -> Block:
    if isinstance(source, Table) and source.index is not None:
        source = source.to_pandas()
    if isinstance(source, Table):
        block = Block(name, source.body, source.top, source.left, source.corner, True, result=True)
        if source.blank is not None and source.top is None and source.left is None:
            block = Block(
                name, np.where(source.blank.reshape(block.shape), "", _boxed(source.body))
            )
    elif frames.is_pandas(source):
        values = frames.values_of(source)
        top, left = frames.edges_of(source, values)
        block = Block(name, values, top, left, frames.corner_of(source), True, frame=source)
    elif isinstance(source, Mapping):
        block = _from_mapping(source, name)
    elif hasattr(source, "__array__") and not np.isscalar(source):
        block = Block(name, _from_array(source, name), typed=True)
    elif isinstance(source, Iterable) and not isinstance(source, str | bytes):
        block = Block(name, _from_rows(source if isinstance(source, list) else list(source), name))
    else:
        block = Block(name, objects([source])[:, None])
    if block.values.size == 0:
        raise block.error("it is empty. Select the cells that hold the values.")
    _pass_on_failure(block)
    return block


def _from_mapping(source: Mapping[Cell, Any], name: str) -> Block:
    """Keys label single values; or columns, which are lists; or rows, which are dicts."""
    inner = list(source.values())
    if inner and all(isinstance(each, Mapping) for each in inner):
        top = list(dict.fromkeys(chain.from_iterable(inner)))
        rows = [[each.get(key) for key in top] for each in inner]
        return Block(name, _from_rows(rows, name), top, list(source), typed=True)
    if inner and all(isinstance(each, _ROW_TYPES) for each in inner):
        return Block(name, _from_rows(inner, name).T, list(source), typed=True)
    return Block(name, objects(inner)[:, None], left=list(source), typed=True)


def _boxed(values: Array) -> Array:
    return values.astype(object)


def _pass_on_failure(block: Block) -> None:
    if block.values.dtype == object and block.shape[1] >= 2:
        cell, message = block.values[0, :2]
        if isinstance(message, str) and error_text(cell) and _FORMULA_MESSAGE.match(message):
            raise InnerError(message)


def _from_array(source: Any, name: str) -> Array:
    values = np.asarray(source)
    if np.ma.is_masked(source):
        values = np.where(source.mask, objects([None]), _boxed(values))
    if values.ndim > 2:
        raise InputError(f"{name}: it has {values.ndim} dimensions. Give one or two.")
    if values.dtype.kind in "Mm":
        values = values.astype(f"{values.dtype.kind}8[us]")
    if values.dtype.kind not in "biufM":
        values = np.asarray(values.astype(str) if values.dtype.kind == "S" else values, object)
    return values if values.ndim == 2 else values.reshape(-1, 1)


def _from_rows(rows: list[Any], name: str) -> Array:
    if not rows or not isinstance(rows[0], _ROW_TYPES):
        return np.fromiter(rows, object, len(rows))[:, None]
    if (column := _from_single_cells(rows)) is not None:
        return column[:, None]
    if not all(issubclass(kind, _ROW_TYPES) for kind in set(map(type, rows))):
        raise InputError(f"{name}: it mixes rows with single values. Give a list of rows.")
    widths = set(map(len, rows))
    width = max(widths)
    limits.require_cells(name, len(rows) * width)
    if len(widths) > 1:
        rows = [[*row, *[None] * (width - len(row))] for row in rows]
    flat = np.fromiter(chain.from_iterable(rows), object, len(rows) * width)
    return flat.reshape(len(rows), width)


def _from_single_cells(rows: list[Any]) -> Array | None:
    """The usual column, lists of one cell each, in one pass. None for any other rows."""
    try:
        cells = [cell for row in rows if type(row) is list for [cell] in [row]]
    except ValueError:
        return None
    return np.fromiter(cells, object, len(cells)) if len(cells) == len(rows) else None


def _interpret_objects(values: Array) -> tuple[Array, Floats]:
    flat = _boxed(values).ravel() if values.dtype != object else values.ravel()
    kinds, numbers = np.zeros(len(flat), np.int8), np.empty(len(flat))
    cells = flat.tolist()
    types = set(map(type, cells))
    if types == {float}:
        return kinds.reshape(values.shape), floats(flat).reshape(values.shape)
    cell_types: Any = np.fromiter(map(type, cells), object, len(cells))
    plain, empty = cell_types == objects([float]), cell_types == objects([type(None)])
    if int in types:
        whole = cell_types == objects([int])
        whole[whole] = abs(flat[whole]) < -COM_ERROR_BASE - 3000
        plain |= whole
    numbers[plain] = flat[plain]
    kinds[empty], numbers[empty] = Kind.BLANK, np.nan
    rest = ~(plain | empty)
    if others := flat[rest].tolist():
        distinct, place = factorize(others)
        style = comma_style([cell for cell in distinct if isinstance(cell, str)])
        meanings = np.array([interpret(cell, style) for cell in distinct])
        kinds[rest], numbers[rest] = meanings[place, 0], meanings[place, 1]
    return kinds.reshape(values.shape), numbers.reshape(values.shape)


class _Numbering(dict[Cell, int]):
    def __missing__(self, cell: Cell) -> int:
        self[cell] = place = len(self)
        return place


def factorize(cells: list[Cell] | Array) -> tuple[list[Cell], Array]:
    """The distinct cells in order of appearance, and each cell's place among them."""
    numbering = _Numbering()
    with _hashing():
        place = np.fromiter(map(numbering.__getitem__, cells), np.int64, len(cells))
    return list(numbering), place


def distinct_texts(values: Array) -> set[str]:
    """Quicker than `factorize`, where places and order do not matter."""
    with _hashing():
        return {cell for cell in set(values.flat) if isinstance(cell, str)}


@contextmanager
def _hashing() -> Iterator[None]:
    try:
        yield
    except TypeError:
        raise InputError("a cell holds a list or another container. Give rows of values.") from None
