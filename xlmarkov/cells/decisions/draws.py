"""The draws of a probabilistic sensitivity analysis: a row for each draw and strategy."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block, factorize
from xlmarkov.cells.records import columns
from xlmarkov.cells.values.cell import Kind, Label, as_label, quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import Floats, Ints, first

HEADINGS = ("draw", "strategy", "cost", "effect")


class Draws(NamedTuple):
    labels: list[Label]
    strategies: list[Label]
    costs: Floats
    """(draws, strategies), as are the effects."""
    effects: Floats


def read_draws(source: Range) -> Draws:
    """Its rows may come in any order, and other columns are left alone."""
    block = _four_columns(as_block(source))
    if not (filled := (block.kinds != Kind.BLANK).any(axis=1)).any():
        raise block.error("it has no draws. Select the whole result of MC_PSA.")
    block = block if filled.all() else block.part(np.flatnonzero(filled))
    (draws, draw), (names, strategy) = (_coded(block.column(k)) for k in (0, 1))
    limits.require(block.name, len(names), limits.STRATEGIES, "strategies", "Use fewer.")
    limits.require_cells(block.name, len(draws) * len(names))
    cells = draw * len(names) + strategy
    times = np.bincount(cells, minlength=len(draws) * len(names))
    if (times != 1).any():
        which, name = divmod(first(times != 1), len(names))
        raise block.error(
            f"draw {quoted(draws[which])} has {times[first(times != 1)]} rows for "
            f"{quoted(names[name])}. Each draw needs one for each strategy: select the whole list."
        )
    numbers = np.empty((2, len(cells)))
    numbers[:, cells] = block.part(slice(None), slice(2, 4)).numbers().T
    return Draws(draws, names, *numbers.reshape(2, -1, len(names)))


def _four_columns(block: Block) -> Block:
    found = columns.find_headings(block, list(HEADINGS))
    if found is None:
        raise block.error(
            f"it needs columns headed {', '.join(HEADINGS)}. Select the result of MC_PSA, with "
            "its headings."
        )
    return block.part(slice(None), np.array(found[1])).below(found[0])


def _coded(column: Block) -> tuple[list[Label], Ints]:
    column.refuse(~np.isin(column.kinds, (Kind.NUMBER, Kind.TEXT)), "is no label. Fill it in.")
    cells, place = factorize(column.values[:, 0].tolist())
    labels = States(dict.fromkeys(map(as_label, cells)))
    return labels.labels, np.array([labels.find(cell) for cell in cells])[place]
