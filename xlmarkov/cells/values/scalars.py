"""Single-cell arguments: numbers, switches, choices and text."""

import math
from dataclasses import dataclass

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.values.cell import Cell, Kind, as_label, interpret, quoted, spelled
from xlmarkov.cells.values.words import word
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class Bounds:
    low: float = -math.inf
    high: float = math.inf
    strict: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low < value < self.high if self.strict else self.low <= value <= self.high

    def __str__(self) -> str:
        low, high = (
            f"{end:,.0f}" if 1 <= end < 1e16 else f"{end:g}" for end in (self.low, self.high)
        )
        if self.high == math.inf:
            return f"above {low}" if self.strict else f"of {low} or more"
        return f"between {low} and {high}" if self.strict else f"from {low} to {high}"


def unwrapped(source: Range) -> Range:
    """The cell itself, for a range of one."""
    while isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    return source


def is_omitted(source: Range) -> bool:
    """Whether an argument is left out, or refers to one blank cell."""
    source = unwrapped(source)
    return source is None or (isinstance(source, str) and not source.strip())


def read_cell(source: Range, name: str) -> Cell:
    if isinstance(source, float | int | str):
        cell = source
    else:
        block = as_block(source, name)
        if block.shape != (1, 1):
            raise block.error(
                f"it is a range of {block.values.size} cells, where one value belongs. "
                "Check the order of the arguments."
            )
        cell = block.values.item()
    if interpret(cell)[0] in (Kind.ERROR, Kind.UNDEFINED):
        raise InputError(f"{name}: it holds the error {quoted(cell)}. Mend that cell.")
    return cell


def read_number(
    source: Range, name: str, bounds: Bounds | None = None, whole: bool = False
) -> float:
    cell = read_cell(source, name)
    kind, value = interpret(cell)
    if whole and kind == Kind.NUMBER and math.isclose(value, round(value), rel_tol=1e-13):
        value = float(round(value))
    if kind != Kind.NUMBER or (whole and value % 1) or (bounds and value not in bounds):
        wanted = f"a {'whole ' * whole}number {bounds or ''}".strip()
        raise InputError(f"{name}: {quoted(cell)} is not {wanted}.")
    return value


def read_switch(source: Range, name: str) -> bool:
    cell = read_cell(source, name)
    value = {"yes": 1.0, "no": 0.0}.get(word(cell), interpret(cell)[1])
    if value not in (0, 1):
        raise InputError(f"{name}: {quoted(cell)} is neither TRUE nor FALSE.")
    return bool(value)


def read_choice(source: Range, name: str, choices: tuple[str, ...]) -> str:
    cell = read_cell(source, name)
    if word(cell) not in choices:
        raise InputError(f"{name}: {quoted(cell)} is not a choice. Use {', '.join(choices)}.")
    return word(cell)


def read_text(source: Range, name: str) -> str:
    return spelled(as_label(read_cell(source, name)))


def is_single(source: Range) -> bool:
    """Whether a range argument holds one value and no label."""
    return isinstance(source, Block) and source.shape == (1, 1) and source.left is None


def keyword(source: Range) -> str:
    """The word in a range argument that holds a single one."""
    return word(as_block(source).values[0, 0]) if is_single(source) else ""
