"""Grids of boundary values, walls and unknown cells, with their drift."""

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block, factorize
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import Kind
from xlmarkov.cells.values.scalars import is_single, read_number
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Array, Floats, first
from xlmarkov.core.grids.lattice import BOUNDARY, DIRECTIONS, UNKNOWN, WALL, Lattice

_COMPASS = {"north": "n", "east": "e", "south": "s", "west": "w", "-": "", " ": ""}


def read_lattice(grid: Range, drift: Range, bias: float) -> Lattice:
    block = as_block(grid)
    limits.require(block.name, block.values.size, limits.GRID_CELLS, "cells", "Use a coarser grid.")
    marks = _words(block)
    wall, asked = marks == "#", marks == "?"
    boundary, blank = block.kinds == Kind.NUMBER, block.kinds == Kind.BLANK
    if not block.typed:
        blank |= (block.kinds == Kind.UNDEFINED) & np.not_equal(block.values, block.values)
    block.refuse(
        ~(boundary | blank | wall | asked),
        "does not belong in a grid. Use a number (boundary), # (wall), or ? or a blank (unknown).",
    )
    if not boundary.any():
        raise block.error("it has no boundary. Give at least one cell a number.")
    values = np.where(boundary, block.loose_numbers, 0.0)
    block.refuse(abs(values) > 1e300, "is too large. Use a smaller unit.")
    kinds = np.full(block.shape, WALL, np.int8)
    kinds[asked if asked.any() else blank] = UNKNOWN
    kinds[boundary] = BOUNDARY
    favoured = np.zeros(block.shape, np.uint8) if drift is None else _read_drift(drift, block)
    return Lattice(kinds, values, favoured, bias)


def _words(block: Block) -> Array:
    """The one-character marks among the cells."""
    marks = np.zeros(block.shape, "U1")
    if (text := block.kinds == Kind.TEXT).any():
        cells, place = factorize(block.values[text].tolist())
        marks[text] = np.array([word(cell) if len(word(cell)) == 1 else "" for cell in cells])[
            place
        ]
    return marks


def _read_drift(source: Range, grid: Block) -> Array:
    block = as_block(source)
    if block.shape not in (grid.shape, (1, 1)):
        raise block.error(
            f"it is {block.shape[0]} by {block.shape[1]}, but the grid is {grid.shape[0]} by "
            f"{grid.shape[1]}. Give a range of the same size, or one direction for all cells."
        )
    text = block.kinds == Kind.TEXT
    problem = "is not a direction. Use N, E, S, W, a pair such as NE, or a blank."
    # A copy of the grid makes a handy drift range, so its own numbers and marks are let through.
    copied = (block.kinds == Kind.NUMBER) & (grid.kinds == Kind.NUMBER).all(
        axis=None if block.shape != grid.shape else ()
    )
    block.refuse(~text & ~copied & (block.kinds != Kind.BLANK), problem)
    cells, place = factorize(block.values[text].tolist())
    bits = []
    for k, cell in enumerate(cells):
        letters = word(cell).strip("#?") if isinstance(cell, str) else "x"
        for name, letter in _COMPASS.items():
            letters = letters.replace(name, letter)
        if len(set(letters) & set(DIRECTIONS.lower())) != len(letters):
            index = np.flatnonzero(text)[first(place == k)]
            block.refuse(np.arange(text.size) == index, problem)
        bits.append(sum(1 << DIRECTIONS.lower().index(letter) for letter in letters))
    favoured = np.zeros(block.shape, np.uint8)
    favoured[text] = np.array(bits, np.uint8)[place]
    return np.broadcast_to(favoured, grid.shape)


def grid_table(lattice: Lattice, values: Floats) -> Table:
    walls = lattice.kinds == WALL
    return Table(values, blank=walls if walls.any() else None)


def read_start(source: Range, lattice: Lattice) -> Floats | float:
    """One number, or a grid in which only the unknown cells matter. A blank or ? is 0."""
    if source is None or is_single(source):
        return 0.0 if source is None else read_number(source, "start")
    block = as_block(source)
    if block.shape != lattice.kinds.shape:
        raise block.error("it must be one number, or a range of the grid's size.")
    unset = (block.kinds == Kind.BLANK) | (_words(block) == "?")
    block.refuse(lattice.connected & ~unset & (block.kinds != Kind.NUMBER), "is not a number.")
    return np.nan_to_num(block.loose_numbers)
